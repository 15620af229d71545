import re
import shlex
import tomllib
from pathlib import Path

import pytest

from trialtool import Plan
from trialtool.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )


def test_the_tutorials_commands_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    assert len(tomllib.loads(Path("looks.toml").read_text(encoding="utf-8"))["looks"]) == 2
    assert len(list(tmp_path.glob("arm-key-*.toml"))) == 1 and len(list(tmp_path.glob("*.xlsx"))) == 10
    assert main(["example"]) == 2  # it overwrites nothing


def test_the_plan_page_runs_and_names_every_setting(capsys):
    exec(blocks("plan.md", "python")[0])
    assert -1 < float(capsys.readouterr().out) < 0
    assert Plan.from_dict(tomllib.loads(blocks("plan.md", "toml")[0])).strata == ("stage",)
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [
        key
        for key in Plan._keys()
        if not re.search(rf"[`\[]{key.split('.')[-1]}[`\]]", manual) and "looks." not in key
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
