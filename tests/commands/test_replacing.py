"""What an output may replace, on the command line and in Python."""

import shutil
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook
from openxml_audit import OpenXmlValidator

import trialtool
from trialtool import InputError, Plan
from trialtool.blinding.codes import ArmCodes
from trialtool.cli import main
from trialtool.importing.template import write_template
from trialtool.project import Project, open_project, save_project
from trialtool.project.looks import LookFile
from trialtool.report.books import write_open
from trialtool.settings.data import DataMapping
from trialtool.support.output_kinds import OutputKind, recognise
from trialtool.support.outputs import NeedsForce, check_output
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL

STORED = Path(__file__).parents[1] / "stored"
PLAN = """control = "Standard care"  # typed by hand
[imputation]
m = 2
[monitoring]
target_deaths = 500
forecast_draws = 100
"""
DATA = "june.xlsx --plan plan.toml"
KINDS = {
    "closed.xlsx": OutputKind.CLOSED_REPORT,
    "open.xlsx": OutputKind.OPEN_REPORT,
    "queries.xlsx": OutputKind.QUERIES,
    "predict.xlsx": OutputKind.PROGNOSIS_REPORT,
    "validate.xlsx": OutputKind.PROGNOSIS_REPORT,
    "replay.xlsx": OutputKind.REPLAY_REPORT,
    "scenario.xlsx": OutputKind.SIMULATION_REPORT,
    "fitted.xlsx": OutputKind.FITTED_SIMULATION_REPORT,
    "template.xlsx": OutputKind.TEMPLATE,
    "sets.csv": OutputKind.COMPLETED,
    "key.toml": OutputKind.KEY,
    "looks.toml": OutputKind.LOOKS,
    "model.json": OutputKind.MODEL,
    "selfcheck.txt": OutputKind.SELFCHECK_REPORT,
    **{
        f"{command}.json": OutputKind[f"{command.upper()}_JSON"]
        for command in ("analyse", "check", "predict", "validate", "replay", "simulate", "selfcheck")
    },
}
COMMANDS = [
    f"analyse {DATA} --report closed.xlsx --open-report open.xlsx --json analyse.json --completed sets.csv "
    "--key key.toml --looks looks.toml --record --cutoff 2024-06-30",
    f"check {DATA} --queries queries.xlsx --json check.json",
    f"predict {DATA} --report predict.xlsx --json predict.json",
    f"validate {DATA} --report validate.xlsx --json validate.json --save-model model.json",
    f"replay {DATA} --cutoffs 2024-06-30 --named --report replay.xlsx --json replay.json",
    "simulate --trials 2 --threads 1 --report scenario.xlsx --json simulate.json",
    f"simulate {DATA} --trials 2 --threads 1 --report fitted.xlsx",
    "selfcheck --report selfcheck.txt --json selfcheck.json",
]


def run(command):
    return main(command.split())


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Every file that the commands write."""
    folder = tmp_path_factory.mktemp("written")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        shutil.copy(EXAMPLE_TRIAL, "june.xlsx")
        Path("plan.toml").write_text(PLAN)
        write_template("template.xlsx")
        for command in COMMANDS:
            assert run(command) == 0
    return folder


@pytest.fixture
def folder(written, tmp_path, monkeypatch):
    shutil.copytree(written, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLE_TRIAL, "may.xlsx")
    return tmp_path


@pytest.fixture
def refusal(folder, capsys, monkeypatch):
    """The message of a command that must fail before it reads the data, and change no file."""

    def refuse(command):
        before = contents()
        with monkeypatch.context() as patch:
            patch.setattr("trialtool.jobs.Job.__init__", lambda *_, **__: pytest.fail("the work began"))
            assert run(command) == 2
        assert contents() == before
        return capsys.readouterr().err

    return refuse


def schema_errors(path):
    """By the Open XML SDK's schemas."""
    return [
        f"{error.path}: {error.description}"
        for error in OpenXmlValidator().validate(path).errors
        if error.severity.name == "ERROR"
    ]


@pytest.mark.parametrize("name", [name for name in KINDS if name.endswith(".xlsx")])
def test_every_workbook_fits_excel_s_schema(written, name):
    assert schema_errors(written / name) == []


def test_the_schema_finds_the_first_release_s_error_bars_out_of_order():
    assert "errBars" in " ".join(schema_errors(STORED / "outputs-0.1.0" / "replay.xlsx"))


def test_each_output_replaces_its_own_kind_and_no_other(folder):
    for (name, there), kind in product(KINDS.items(), OutputKind):
        if kind == there:
            check_output(name, kind)
        else:
            with pytest.raises(InputError, match=there.description):
                check_output(name, kind)


def test_so_it_is_with_what_the_first_release_wrote():
    old = {path.name: recognise(path).kind for path in (STORED / "outputs-0.1.0").iterdir()}
    old |= {
        name: recognise(STORED / "format-1" / name).kind for name in ("key.toml", "looks.toml", "model.json")
    }
    assert old == KINDS | {"README.md": None}
    assert recognise(STORED / "format-1" / "three-arms.trialtool").kind == OutputKind.PROJECT


def test_a_command_can_be_run_again(folder):
    before = Path("analyse.json").read_text()
    assert run(COMMANDS[0].replace("2024", "2025")) == 0
    assert Path("analyse.json").read_text() != before and len(LookFile.read("looks.toml").looks) == 2


@pytest.mark.parametrize(
    "command",
    [
        f"analyse {DATA} --json new.json --open-report new.xlsx --report may.xlsx",
        f"analyse {DATA} --report new.xlsx --open-report may.xlsx",
        f"analyse {DATA} --json looks.toml",
        f"analyse {DATA} --json key.toml",
        f"analyse {DATA} --json model.json",
        f"analyse {DATA} --json check.json",
        f"analyse {DATA} --completed may.csv",
        f"check {DATA} --queries may.xlsx",
        f"predict {DATA} --report closed.xlsx",
        f"validate {DATA} --save-model analyse.json",
        f"replay {DATA} --report closed.xlsx",
        "simulate --report may.xlsx",
        "selfcheck --report plan.toml",
        "selfcheck --json may.csv",
        "example",
    ],
)
def test_anything_else_is_refused_before_the_work(refusal, command):
    Path("may.csv").write_text("id,arm\n1,A\n")
    assert "--force" in refusal(command)


def test_force_replaces_it(folder):
    Path("may.csv").write_text("id,arm\n1,A\n")
    assert run(f"analyse {DATA} --report may.xlsx --completed may.csv --json check.json --force") == 0
    assert [recognise(Path(name)).kind for name in ("may.xlsx", "may.csv", "check.json")] == [
        OutputKind.CLOSED_REPORT,
        OutputKind.COMPLETED,
        OutputKind.ANALYSE_JSON,
    ]
    assert run("example --force") == 0 and Path("plan.toml").read_bytes() == EXAMPLE_PLAN.read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        f"analyse {DATA} --report open.xlsx",
        f"analyse {DATA} --open-report closed.xlsx",
        f"analyse {DATA} --open-report replay.xlsx",
        f"predict {DATA} --report open.xlsx",
        f"simulate {DATA} --report open.xlsx",
    ],
)
def test_closed_and_open_reports_never_replace_each_other(refusal, command):
    assert "different readers" in refusal(f"{command} --force")


def test_no_source_of_a_project_is_replaced_even_by_force(refusal, folder):
    first = Project(trialtool.load("may.xlsx"), Plan.read("plan.toml"))
    save_project(first.with_transfer(trialtool.load("june.xlsx"), DataMapping()), "p.trialtool")
    Path("linked.json").hardlink_to("june.xlsx")
    for options in ("--json june.xlsx", "--report may.xlsx", "--json linked.json", "--json p.trialtool"):
        assert "input files" in refusal(f"analyse p.trialtool {options} --force")
    Path("moved").mkdir()
    for name in ("p.trialtool", "june.xlsx"):
        Path(name).rename(f"moved/{name}")
    assert "input files" in refusal("analyse moved/p.trialtool --json moved/june.xlsx --force")
    with pytest.raises(InputError, match="input files"):
        save_project(open_project("moved/p.trialtool"), "may.xlsx", force=True)


def test_nor_is_the_key_beside_the_plan_or_a_folder(refusal):
    shutil.copy("key.toml", "arm-key-123456.toml")
    Path("results").mkdir()
    assert "input files" in refusal(f"analyse {DATA} --report new.xlsx --json arm-key-123456.toml --force")
    assert "not a file" in refusal(f"analyse {DATA} --json results --force")


def test_python_follows_the_same_rule(folder):
    trial, plan, model = (
        trialtool.load("june.xlsx"),
        Plan.read("plan.toml"),
        trialtool.load_model("model.json"),
    )
    for write in (
        lambda **force: trialtool.save_model(model, "may.xlsx", **force),
        lambda **force: save_project(Project(trial, plan), "may.xlsx", **force),
        lambda **force: write_template("may.xlsx", **force),
        lambda **force: write_open("may.xlsx", trial, plan, **force),
    ):
        before = Path("may.xlsx").read_bytes()
        with pytest.raises(NeedsForce):
            write()
        assert Path("may.xlsx").read_bytes() == before
        write(force=True)
        assert Path("may.xlsx").read_bytes() != before


def test_a_filled_template_and_an_edited_report_are_the_users_own(folder):
    book = load_workbook("template.xlsx")
    book["Patients"].append(["001", "A"])
    book.save("template.xlsx")
    with pytest.raises(NeedsForce):
        write_template("template.xlsx")
    book = load_workbook("closed.xlsx")
    book.properties.lastModifiedBy = "The statistician"  # as Excel does
    book.save("closed.xlsx")
    with pytest.raises(NeedsForce, match="may hold edits"):
        check_output("closed.xlsx", OutputKind.CLOSED_REPORT)
    with pytest.raises(InputError, match="different readers"):
        check_output("closed.xlsx", OutputKind.OPEN_REPORT, force=True)


def test_only_a_plan_that_was_saved_and_not_typed_is_known(folder):
    Path("saved.toml").write_text(Plan.read("plan.toml").to_toml())
    Workbook().save("empty.xlsx")
    found = [recognise(Path(name)).kind for name in ("saved.toml", "plan.toml", "empty.xlsx")]
    assert found == [OutputKind.PLAN, None, None]


@given(st.sampled_from([b"", b"PK\3\4", b"{", b"[\n", b"\x89PNG", b"<?xml"]), st.binary(min_size=4))
def test_other_bytes_are_never_taken_for_an_output(tmp_path_factory, start, rest):
    (path := tmp_path_factory.getbasetemp() / "other").write_bytes(start + rest)
    assert recognise(path).kind is None


def test_a_look_recorded_meanwhile_is_not_lost(folder, monkeypatch, capsys):
    command, analyse = f"analyse {DATA} --looks looks.toml --record --cutoff", trialtool.analyse

    def overtaken(*arguments):
        monkeypatch.setattr("trialtool.analysis.analyse", analyse)
        assert run(f"{command} 2024-12-31") == 0
        return analyse(*arguments)

    monkeypatch.setattr("trialtool.analysis.analyse", overtaken)
    assert run(f"{command} 2025-06-30 --report new.xlsx --force") == 2
    assert "changed by another window or command" in capsys.readouterr().err and not Path("new.xlsx").exists()
    assert run(f"{command} 2025-06-30") == 0
    cutoffs = [str(look.cutoff) for look in LookFile.read("looks.toml").looks]
    assert cutoffs == ["2024-06-30", "2024-12-31", "2025-06-30"]


def test_nor_is_a_key_that_was_drawn_meanwhile(folder, monkeypatch):
    covering = ArmCodes.covering

    def overtaken(codes, arms):
        shutil.copy("key.toml", "new-key.toml")
        return covering(codes, arms)

    monkeypatch.setattr(ArmCodes, "covering", overtaken)
    assert run(f"analyse {DATA} --report new.xlsx --key new-key.toml") == 2
    assert (
        Path("new-key.toml").read_bytes() == Path("key.toml").read_bytes() and not Path("new.xlsx").exists()
    )
