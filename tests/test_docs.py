import re
import shlex
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from trialtool import Plan
from trialtool.cli import main
from trialtool.settings.base import Settings
from trialtool.settings.data import DataMapping

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


def tables_of(text):
    """Each table's header and rows, as lists of cells."""
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        yield header, rows


def in_code(cell):
    return re.findall(r"`([^`]+)`", cell)


def settings_of(table, prefix=""):
    """Each setting's field, by its dotted key."""
    for name, field in table.model_fields.items():
        kinds = () if name == "looks" else (field.annotation, *get_args(field.annotation))
        inner = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Settings)]
        if inner:
            yield from settings_of(inner[0], f"{prefix}{name}.")
        else:
            yield prefix + name, field


def documented_defaults():
    """A table of settings names its TOML tables in its first cell, or says "Key" for the top level."""
    for header, rows in tables_of(text_of("plan.md")):
        if header[1] == "Default":
            prefixes = [f"{name.strip('[]')}." for name in in_code(header[0])] or [""]
            for keys, default, _ in rows:
                yield from ((prefix + key, default) for prefix in prefixes for key in in_code(keys))


def test_the_tutorials_commands_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    assert len(tomllib.loads(Path("looks.toml").read_text(encoding="utf-8"))["looks"]) == 2
    assert len(list(tmp_path.glob("arm-key-*.toml"))) == 1 and len(list(tmp_path.glob("*.xlsx"))) == 10
    assert main(["example"]) == 2  # it overwrites nothing


def test_the_examples_of_python_and_of_a_plan_run(capsys):
    exec(blocks("results.md", "python")[0])
    assert -1 < float(capsys.readouterr().out) < 0
    assert Plan.from_dict(tomllib.loads(blocks("plan.md", "toml")[0])).strata == ("stage",)


def test_the_plan_page_lists_each_setting_once_and_no_other():
    settings = [key for key, _ in settings_of(Plan) if not key.startswith("data.")]
    assert sorted(key for key, _ in documented_defaults()) == sorted(settings)


def test_the_plan_page_gives_the_codes_defaults():
    """But for those that the data decide, which the code leaves empty and the page puts in words."""
    fields = dict(settings_of(Plan))
    for key, shown in documented_defaults():
        field = fields[key]
        assert shown.startswith("required") == (field.is_required() or key == "control"), key
        if not field.is_required() and field.get_default(call_default_factory=True) not in (None, (), {}):
            value = tomllib.loads(f"value = {shown.strip('`')}")["value"]
            assert (tuple(value) if isinstance(value, list) else value) == field.default, key


def test_the_data_tables_list_each_key_and_no_other():
    tables = tables_of(text_of("plan.md").partition("## Reading the data")[2])
    keys = [key for _, rows in tables for row in rows for key in in_code(row[0])]
    assert sorted(keys) == sorted(DataMapping.model_fields)


@pytest.mark.parametrize("page", ["monitoring.md", "augmented.md", "reports.md"])
def test_the_examples_of_settings_are_valid(page):
    examples = [tomllib.loads(block) for block in blocks(page, "toml") if "[[looks]]" not in block]
    assert examples
    for example in examples:
        example.get("monitoring", {}).setdefault("target_deaths", 350)
        Plan.from_dict(example)


def anchors_of(path):
    """As GitHub and the window's help make them."""
    prose = re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link
