"""What was stored opens whole. The expected values are from the version that stored it: see each folder's README."""

import dataclasses
import json
import re
import shutil
import tomllib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest
from openpyxl import load_workbook

import trialtool
from trialtool.blinding.presentation import present
from trialtool.cli import main
from trialtool.prognosis.dynamic import KINDS
from trialtool.project import open_project, save_project
from trialtool.report.catalogue import SECTIONS
from trialtool.report.content import Chart, Table, as_text

FOLDER, FORMAT_2 = Path(__file__).with_name("format-1"), Path(__file__).with_name("format-2")
SHARED = Path(__file__).parents[3] / "shared"
PROJECTS = ["three-arms", "two-arms-coded", "failed-model", "durations", "withheld"]
# Rows that the release had among the treatment's hazard ratios. The "published" preset keeps the first.
MISLEADING_RATIOS = "Mean imputation (as published, biased)", "Joint model (sensitivity)"
REFITTED = 1e-4  # a fit on another processor stops at a slightly different point


def expected(name, folder=FOLDER):
    return json.loads((folder / f"{name}.expected.json").read_text(encoding="utf-8"))


def assert_holds(now, then, tolerance=1e-10, where=""):
    """Everything in `then` is in `now`, which may have gained keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where}.{key}"
            assert_holds(now[key], value, tolerance, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_holds(now[index], value, tolerance, f"{where}[{index}]")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=tolerance, abs=tolerance), where
    else:
        assert now == then, where


def as_now(table, row, plan):
    """A row of the release's, in which an imputed result was offered as a test, and a chance as certain."""
    if row[0].startswith(("Conditional power", "Predictive probability")):
        return [{"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(cell, cell) for cell in row]
    if table["title"].startswith("Hazard ratios") and "imputation" in row[0] and not plan.preset:
        return [*row[:4], "", *row[5:]]
    if table["title"].startswith("Restricted mean") and "imputation" in row[0] and not plan.preset:
        return [*row[:-1], ""]
    then = "Imputation is supportive: the observed-data test is the formal one."
    return [
        cell.replace(then, "Imputation estimates a later result, and is not a second test.") for cell in row
    ]


def as_json(values):
    return json.loads(json.dumps(values, default=str))


def counts(trial):
    return {
        "patients": len(trial.ids),
        "deaths": trial.died.sum(),
        "relapses": len(trial.relapse_day),
        "arms": trial.arms,
        "covariates": list(trial.covariates),
    }


def assert_whole(project, then):
    assert_holds(counts(project.trial), then["trial"])
    assert_holds(as_json(project.plan.to_dict()), then["plan"])
    assert_holds(as_json([look.to_dict() for look in project.looks]), then["looks"])
    assert (project.codes.codes, project.arms) == (then["codes"], then["arms"])
    if then["earlier"] is None:
        assert project.earlier is None
    else:
        earlier = project.earlier
        now = {"trial": counts(earlier.trial), "cutoff": str(earlier.cutoff), "looks": earlier.looks}
        assert_holds(now, then["earlier"])
    assert_holds(project.result.to_dict(), then["result"])
    if then["blinded_result"] is None:
        assert project.blinded_result is None
    else:
        assert_holds(project.blinded_result.to_dict(), then["blinded_result"])


@pytest.fixture
def copies(tmp_path, monkeypatch):
    """Commands run among copies, so that none can write to a stored file."""
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_refit(monkeypatch):
    monkeypatch.delattr("trialtool.models.frailty.outcome.fit_histories")


@pytest.mark.parametrize(
    ("folder", "name"),
    [*((FOLDER, name) for name in PROJECTS), (FORMAT_2, "three-arms"), (FORMAT_2, "two-arms-coded")],
    ids=lambda each: Path(each).name,
)
def test_a_project_opens_whole_and_survives_another_save(folder, name, tmp_path, no_refit):
    project = open_project(folder / f"{name}.trialtool")
    assert_whole(project, expected(name, folder))
    save_project(project, tmp_path / "again.trialtool")
    assert_whole(open_project(tmp_path / "again.trialtool"), expected(name, folder))


def test_the_first_project_that_was_kept_opens():
    project = open_project(FOLDER / "simulated-format-1.trialtool")
    then, now = json.loads((FOLDER / "simulated-format-1.json").read_text()), project.result.to_dict()
    assert now["model"]["theta"] == pytest.approx(then["theta"])
    assert now["comparisons"][0]["imputed"]["parametric"]["log_hr"] == then["log_hr"]
    assert (len(project.trial.ids), len(project.earlier.trial.ids), project.warnings) == (120, 100, ())
    assert [(str(look.cutoff), look.comparisons[0].z) for look in project.looks] == [("2020-01-31", 1.25)]
    assert sorted(project.codes.codes) == sorted(project.trial.arms)


def sections(result, codes=None):
    shown = present(result, codes)
    entries = [
        each for each in SECTIONS.values() if each.applies(result) and (result.contrasts or each.is_open)
    ]
    return {each.title: each.build(shown) for each in entries}


def table_rows(section):
    return [
        [as_text(cell, column.format) for cell, column in zip(row, block.columns, strict=True)]
        for block in section.blocks
        if isinstance(block, Table)
        for row in block.rows
    ]


WITHHELD = {
    "two-arms-coded": {"cumulative_dose": "treatment-revealing", "cause_of_death": "post-entry"},
    "withheld": {
        "best_response": "post-entry",
        "cycles_completed": "post-entry",
        "kit": "treatment-revealing",
    },
}


@pytest.mark.parametrize("name", PROJECTS)
def test_a_stored_result_gives_the_releases_tables_less_the_withheld_columns(name, no_refit, monkeypatch):
    monkeypatch.setattr("trialtool.report.content.past_a_half", float)  # the release rounded halves to even
    project, then = open_project(FOLDER / f"{name}.trialtool"), expected(name)
    for part in ("result", "blinded_result"):
        if then[part] is None:
            continue
        now = sections(getattr(project, part))
        for title, tables in then[f"{part}_tables"].items():
            if title in ("Summary", "Methods"):  # sentences, whose numbers are in the other tables
                continue
            rows, column = table_rows(now[title]), ""
            for label, *cells in (
                as_now(table, row, project.plan) for table in tables for row in table["rows"]
            ):
                column = label.partition(":")[0] or column  # a measurement is named on its first row
                is_left_out = title in ("Baseline", "Subgroups") and column in WITHHELD.get(name, ())
                is_left_out |= label.endswith(
                    MISLEADING_RATIOS[-1:] if project.plan.preset else MISLEADING_RATIOS
                )
                assert (cells in [row[1:] for row in rows]) != is_left_out, (part, title, label)


@pytest.mark.parametrize("name", WITHHELD)
def test_the_columns_of_format_1_are_given_their_classes(name):
    project = open_project(FOLDER / f"{name}.trialtool")
    classes = {key: each.column_class for key, each in project.trial.covariates.items()}
    assert classes == dict.fromkeys(["age", "stage", "region", "centre"], "baseline") | WITHHELD[name]
    assert project.result.cohort.withheld == WITHHELD[name]
    assert not {"kit", "cumulative_dose", "cause_of_death"} & set(project.result.cohort.covariates)
    coded = repr(sections(project.result, project.codes.covering(project.trial.arms)))
    assert not re.search("Verumab|Placebo|kit|cumulative_dose|cause_of_death", coded)


def test_the_earlier_transfer_is_given_its_classes_too():
    earlier = open_project(FOLDER / "three-arms.trialtool").earlier
    assert {each.column_class for each in earlier.trial.covariates.values()} == {"baseline"}


def test_a_result_that_rests_on_a_withheld_column_comes_with_a_warning():
    by_arm, blinded = open_project(FOLDER / "withheld.trialtool").warnings
    assert "analysis by arm" in by_arm and "blinded analysis" in blinded and "may be biased" in by_arm
    assert open_project(FOLDER / "two-arms-coded.trialtool").warnings == ()


def test_only_the_settings_that_were_set_are_set():
    def report_keys(name):
        return open_project(FOLDER / f"{name}.trialtool").plan.report.model_fields_set

    assert (report_keys("two-arms-coded"), report_keys("withheld")) == ({"baseline"}, {"arms", "baseline"})


def test_where_the_parameters_came_from_follows_from_the_plan():
    def sources(name):
        return [each.parameters for each in open_project(FOLDER / f"{name}.trialtool").result.imputations]

    assert sources("three-arms") == ["refit", "refit", "refit"]
    assert sources("withheld") == ["normal", "normal", "estimate"]  # as published
    assert sources("durations") == ["estimate"]  # with the bootstrap variance


def test_a_coded_report_omits_what_format_1_has_for_one_reading_only():
    def tipping_charts(folder, coded):
        project = open_project(folder / "two-arms-coded.trialtool")
        section = sections(project.result, project.codes if coded else None)["Later follow-up"]
        return sum(isinstance(each, Chart) and "ipping" in each.title for each in section.blocks)

    assert [tipping_charts(FOLDER, False), tipping_charts(FOLDER, True)] == [1, 0]
    assert [tipping_charts(FORMAT_2, False), tipping_charts(FORMAT_2, True)] == [1, 2]
    (progress,) = open_project(FOLDER / "two-arms-coded.trialtool").result.monitoring.by_contrast.values()
    assert progress.forecast.success is not None and progress.forecast.success_reversed is None


def differences(a, b, where=""):
    """The fields in which two results differ by more than a refit would."""
    if dataclasses.is_dataclass(a) and type(a) is type(b):
        for name in (each.name for each in dataclasses.fields(a)):
            yield from differences(getattr(a, name), getattr(b, name), name)
    elif isinstance(a, Mapping) and list(a) == list(b):
        yield from differences(tuple(a.values()), tuple(b.values()), where)
    elif isinstance(a, tuple) and len(a) == len(b):
        for pair in zip(a, b, strict=True):
            yield from differences(*pair, where)
    elif np.asarray(a).dtype == np.asarray(b).dtype == float and np.shape(a) == np.shape(b):
        if not np.allclose(a, b, rtol=REFITTED, atol=REFITTED, equal_nan=True):
            yield where
    elif type(a) is not type(b) or not np.array_equal(a, b):
        yield where


@pytest.mark.parametrize("name", ["three-arms", "two-arms-coded"])
def test_a_migrated_result_is_field_for_field_the_one_that_format_2_stored(name):
    migrated, native = (open_project(folder / f"{name}.trialtool").result for folder in (FOLDER, FORMAT_2))
    not_in_format_1 = (
        {"success_reversed", "varying_arm"} if name == "two-arms-coded" else {"success_reversed"}
    )
    assert set(differences(migrated, native)) - {"fit_seconds", "total_seconds"} == not_in_format_1


@pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")
def test_the_colon_project_and_model_open_whole(no_refit):
    """The values are those of shared/stored/README.md."""
    project = open_project(SHARED / "stored" / "three-looks.trialtool")
    looks = [each for look in project.looks for each in look.comparisons if each.arm == "Lev+5FU"]
    assert [(each.deaths, round(each.efficacy_boundary, 4)) for each in looks] == [
        (76, 4.7405),
        (169, 3.0707),
        (222, 2.6544),
    ]
    assert project.codes.codes == {"Observation": "A", "Lev+5FU": "B", "Levamisole": "C"}
    assert (len(project.trial.ids), project.warnings) == (929, ()) and project.earlier is not None
    result = project.result.to_dict()
    (comparison,) = result["comparisons"]
    found = [comparison["observed"]["log_hr"], comparison["imputed"]["parametric"]["log_hr"]]
    assert [*found, result["model"]["theta"]] == pytest.approx([-0.291466, -0.283069, 5.744336], abs=1e-6)
    assert "Lev+5FU" not in repr(sections(project.result, project.codes))

    model = trialtool.load_model(SHARED / "stored" / "model.json")
    plan = trialtool.Plan.read(SHARED / "stored" / "plan.toml").changed({"prognosis": {"at": 1, "window": 2}})
    risks = trialtool.predict(trialtool.load(SHARED / "data" / "colon.csv"), plan, model=model).to_list()
    (first,) = [row for row in risks if row["id"] == "1"]
    assert [first["exact"], first["population"]] == pytest.approx([0.153807, 0.240539], abs=1e-6)


def assert_predicts_as_before(model, folder):
    then, plan = expected("model", folder), trialtool.Plan.read(FOLDER / "plan.toml")
    trial = trialtool.load(FOLDER / "simulated-three-arms.csv", mapping=plan.data)
    assert_holds(trialtool.predict(trial, plan, model=model).to_list(landmark=True), then["cohort"], 1e-8)
    patient = trialtool.Patient(then["patient"]["values"], tuple(then["patient"]["relapses"]))
    risks = trialtool.predict(trial, plan, model=model, patient=patient, bands=True)
    points = [{kind: row[kind] for kind in KINDS} for row in then["patient_risks"]]
    assert_holds(risks.to_list(), points, 1e-6)  # the stored limits came from normal draws
    assert (risks.limits[0] < risks.risks).all() and (risks.risks < risks.limits[1]).all()
    errors = trialtool.validate(trial, plan, model=model).to_dict()["prediction_error"]
    assert_holds(errors, then["validation"]["prediction_error"], 1e-8)


@pytest.mark.parametrize("folder", [FOLDER, FORMAT_2], ids=lambda folder: folder.name)
def test_a_saved_model_predicts_as_before_and_survives_another_save(folder, tmp_path):
    model = trialtool.load_model(folder / "model.json")
    assert_predicts_as_before(model, folder)
    trialtool.save_model(model, tmp_path / "again.json")
    assert_predicts_as_before(trialtool.load_model(tmp_path / "again.json"), folder)


def assert_analysed_as_before(path, name):
    now, then = json.loads(Path(path).read_text(encoding="utf-8")), expected(name)["result"]
    for comparison in then["comparisons"]:  # the release's test ignored adjustment and Efron's ties
        del comparison["observed"]["proportional_hazards_p"]
        if (
            name == "three-arms"
        ):  # it plans another interim look, which the release's conditional power ignored
            for key in ("design", "trend", "null"):
                del comparison["monitoring"]["conditional_power"][key]
    for part in ("cutoff", "arms", "model", "comparisons"):
        assert_holds(now[part], then[part], REFITTED, part)


def sheet_rows(path, title):
    rows = load_workbook(path)[title].iter_rows(values_only=True)
    return [[cell for cell in row if cell is not None] for row in rows]


AS_IN_THE_RELEASE = {"imputation.refits": True}  # the changelog's upgrade step


def test_the_plan_looks_and_key_files_still_serve(copies):
    Path("plan.toml").write_text(
        trialtool.Plan.read("plan.toml").changed(AS_IN_THE_RELEASE).to_toml(), "utf-8"
    )
    line = (
        "analyse simulated-three-arms.csv --plan plan.toml --looks looks.toml --record --key key.toml "
        "--report closed.xlsx --json result.json"
    )
    assert main(line.split()) == 0
    assert_analysed_as_before("result.json", "three-arms")
    then = expected("three-arms")
    *earlier, recorded = as_json(tomllib.loads(Path("looks.toml").read_text(encoding="utf-8"))["looks"])
    assert_holds(earlier, then["looks"])
    assert recorded["cutoff"] == then["result"]["cutoff"]
    rows = sheet_rows("closed.xlsx", "Data")
    for arm in then["result"]["arms"]:
        assert [f"Arm {then['codes'][arm['name']]}", arm["patients"], arm["deaths"]] in [
            row[:3] for row in rows
        ]


def shows(cells, texts):
    """Whether a worksheet's row holds each number of a stored row, in order, to the decimals that it had."""
    numbers = iter([cell for cell in cells if isinstance(cell, int | float)])
    for text in texts:
        scale = 100 if text.endswith("%") else 1
        digits = text.rstrip("%").replace(",", "")
        rounding = 0.51 * 10 ** -len(digits.partition(".")[2])
        if not any(abs(scale * number - float(digits)) <= rounding for number in numbers):
            return False
    return True


@pytest.mark.parametrize("name", ["three-arms", "two-arms-coded"])
def test_the_command_line_repeats_a_projects_analysis_and_tables(name, copies):
    project = open_project(f"{name}.trialtool")
    save_project(
        dataclasses.replace(project, plan=project.plan.changed(AS_IN_THE_RELEASE)), "upgraded.trialtool"
    )
    assert (
        main(["analyse", "upgraded.trialtool", "--json", "result.json", "--report", "closed.xlsx", "--named"])
        == 0
    )
    assert_analysed_as_before("result.json", name)
    for title in ("Data", "Follow-up", "Treatment effect", "Subgroups", "Monitoring", "Model"):
        rows = sheet_rows("closed.xlsx", title)
        for table in expected(name)["result_tables"][title]:
            for label, *texts in (as_now(table, row, trialtool.Plan()) for row in table["rows"]):
                if str(label).endswith(MISLEADING_RATIOS):
                    continue
                if name == "three-arms" and str(label).startswith("Conditional power"):
                    continue
                if table["title"] == "Log-rank test":
                    texts.pop()  # the test of proportional hazards
                numbers = [text for text in texts if re.fullmatch(r"-?[\d,]+(\.\d+)?%?", text)]
                assert any(shows(row, numbers) for row in rows), (title, table["title"], texts)
