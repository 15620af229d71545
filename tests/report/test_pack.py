"""The files for a meeting, as the command line writes them for the simulated example."""

import json
import math
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pyreadstat
import pytest
from openpyxl import load_workbook
from pypdf import PdfReader, PdfWriter

from trialtool import InputError, Plan, analyse, load
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.pooled import blinded
from trialtool.blinding.presentation import present
from trialtool.cli import main
from trialtool.project import Project, open_project, save_project
from trialtool.project.looks import record_look, with_looks
from trialtool.report.books import (
    closed_report,
    open_report,
    replay_to_report,
    write_closed,
    write_open,
    write_pack,
)
from trialtool.report.catalogue import SECTIONS
from trialtool.report.render.text import section_text
from trialtool.report.sections.effect_difference import difference_sentence, differences_of
from trialtool.support.output_kinds import OutputKind, recognise
from trialtool.survival.estimates import Estimate
from trialtool.trial.arms import ByContrast
from trialtool.trial.trial import Covariate
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL

ARMS = "Standard care", "New treatment"
CODES = ArmCodes(codes=dict(zip(ARMS, "AB", strict=True)))
QUICK = {"imputation.m": 5, "monitoring.forecast_draws": 100}
WORDS = {
    "title": "Pack",
    "sections": [key for key in SECTIONS if key not in ("listings", "all_events")],  # long, and slow to read
    "author": "The trial's statistician",
    "meeting": "2025-08-14",
    "labels": {"age": "Age before new treatment", "stage": "Tumour stage"},
    "closed": {
        "synopsis": "Closedword: New treatment is ahead.",
        "comments": {"effect": "Closedword on the effect.", "baseline": "Closedword on balance."},
        "recommendations": {"2024-06-30": "Closedword, continue.", "2026-01-01": "Not yet said."},
    },
    "open": {"synopsis": "Openword: STANDARD CARE is given.", "comments": {"baseline": "Openword on age."}},
}
PLAN = Plan.read(EXAMPLE_PLAN).changed(QUICK | {"report": WORDS})


@pytest.fixture(scope="module")
def example():
    trial = load(EXAMPLE_TRIAL)
    return trial, analyse(trial, PLAN)


@pytest.fixture(scope="module")
def packs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs")
    (folder / "plan.toml").write_text(PLAN.to_toml(), encoding="utf-8")
    (folder / "key.toml").write_text(CODES.to_toml())
    start = ["analyse", EXAMPLE_TRIAL, "--plan", folder / "plan.toml", "--pack"]
    assert main(list(map(str, [*start, folder / "named", "--named", "--json", folder / "a.json"]))) == 0
    assert main(list(map(str, [*start, folder / "coded", "--key", folder / "key.toml"]))) == 0
    return folder


def file_of(packs, report, suffix):
    folder, name = ("coded", "open") if report == "open" else (report, "closed")
    return packs / folder / f"Pack 2025-06-30 {name} report.{suffix}"


@pytest.fixture(scope="module")
def pdfs(packs, read_pdf):
    return {report: read_pdf(file_of(packs, report, "pdf")) for report in ("named", "coded", "open")}


def squeezed(text):
    return "".join(text.split())


def as_excel_shows(cell):
    value, pattern = cell.value, cell.number_format
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d}"
    if value is None or isinstance(value, str) or pattern == "General":
        return squeezed("" if value is None else str(value))
    if pattern.startswith("[<") and value < 0.0001:
        return "<0.0001"
    places = pattern.rpartition(".")[2].count("0")
    return format(value, {"#,##0": ",.0f", "0.0%": ".1%"}.get(pattern, f"z.{places}f"))


def workbook_tables(path):
    """Each as its rows of shown cells, with a merged range as one cell."""
    tables = {}
    for sheet in load_workbook(path):
        if sheet.title in ("Methods", "Audit", "Chart data"):  # words, the time, and the curves' points
            continue
        for row in sheet.iter_rows():
            cells = [
                cell
                for cell in row
                if type(cell).__name__ == "Cell" and cell.style.startswith(("header", "body"))
            ]
            if row[0].style.startswith("caption"):
                rows = tables.setdefault((sheet.title, row[0].value.removesuffix(" (continued)")), [])
            elif cells and not (rows and cells[0].style.startswith("header")):
                rows.append(list(map(as_excel_shows, cells)))
    return {key: rows for key, rows in tables.items() if rows}


@pytest.mark.parametrize("report", ["named", "coded", "open"])
def test_every_cell_of_the_workbook_is_in_the_same_place_in_the_pdf(packs, pdfs, report):
    printed, numbers = pdfs[report].tables, 0
    texts = [table.texts for table in printed]
    for key, rows in workbook_tables(file_of(packs, report, "xlsx")).items():
        if rows[0] == ["", "Estimate", "Lower", "Upper"]:  # a forest plot
            wanted = [
                [label, f"{value}({low}to{high})" if low else value] for label, value, low, high in rows[1:]
            ]
            assert wanted in [[[row[0], row[-1]] for row in table[1:-1]] for table in texts], key
        elif "●" in rows[0][1]:  # a dot plot
            wanted = [[row[0], row[-1]] for row in rows[1:]]
            assert wanted in [[[row[0], row[-1]] for row in table[1:-1]] for table in texts], key
        else:
            place = texts.index(rows)
            for column in list(zip(*printed[place].cells[1:], strict=True))[1:]:
                edges = [edge for text, edge in column if re.fullmatch(r"-?[\d,]*\.\d+%?", text)]
                assert not edges or np.ptp(edges) < 0.1  # they stand under one another
                numbers += len(edges)
    assert numbers > (25 if report == "open" else 300)


@pytest.mark.parametrize("report", ["named", "coded", "open"])
def test_the_body_is_short_full_and_legible(pdfs, report):
    pdf = pdfs[report]
    assert pdf.page_of(r"Appendix A\.") + 1 <= 14
    assert pdf.layout_faults() == []
    assert {letter["fontname"].split("+")[1][:10] for letter in pdf.pdf.chars} <= {"Libertinus"}


def test_the_replays_in_the_pdf_are_those_of_the_replay_command(packs, pdfs):
    [table] = [each for each in pdfs["named"].tables if each.caption.startswith("Each replay")]
    headings, *rows = table.texts
    cutoffs = sorted({row[0] for row in rows})
    words = ["replay", EXAMPLE_TRIAL, "--plan", packs / "plan.toml", "--json", packs / "replay.json"]
    assert main(list(map(str, [*words, "--cutoffs", *cutoffs]))) == 0
    wanted, closer, distances, widths = [], 0, [], []
    for look in json.loads((packs / "replay.json").read_text())["looks"]:
        [found] = look["comparisons"]
        pairs = (
            (found["observed"], found["later"]["observed"]),
            (found["imputed"]["parametric"], found["later"]["parametric"]),
        )
        wanted += [[look["cutoff"], *(f"{math.exp(each['log_hr']):.3f}" for each in pair)] for pair in pairs]
        observed, imputed = (abs(then["log_hr"] - later["log_hr"]) for then, later in pairs)
        closer += imputed < observed
        distances.append((imputed, observed))
        widths.append(found["imputed"]["parametric"]["se"] / found["observed"]["se"])
    columns = [headings.index(title) for title in ("Cut-off", "Hazardratio", "Laterhazardratio")]
    assert [[row[column] for column in columns] for row in rows] == wanted and len(cutoffs) == 3
    assert f"to the later hazard ratio at {closer} of 3 cut-offs" in pdfs["named"].text
    (imputed, observed), change = np.mean(distances, axis=0), np.mean(widths) - 1
    width = f"{change:.0%} wider" if change > 0 else f"{-change:.0%} narrower"
    assert f"ratio {imputed:.3f} against {observed:.3f}), with intervals {width}" in pdfs["named"].text


def test_later_follow_up_s_sentences_and_bars_are_the_json_s(packs, pdfs, example):
    [found] = json.loads((packs / "a.json").read_text())["comparisons"]
    later = found["still_to_come"]
    early, late = (math.exp(later[period]["log_hr"]) for period in ("early", "late"))
    shares = [later["living"][arm]["relapsed"] / later["living"][arm]["patients"] for arm in ARMS]
    for words in (
        f"is {early:.2f} up to {later['split']:.1f} years from entry and {late:.2f} after, a trend toward New",
        f"{shares[1]:.0%} in New treatment and {shares[0]:.0%} in Standard care have relapsed",
    ):
        assert words in pdfs["named"].text
    [bars] = [each for each in SECTIONS["later"].build(present(example[1])).blocks if each.is_detail]
    assert bars.x_names == ARMS and bars.series[0].y / 100 == pytest.approx(shares)


def test_a_coded_report_s_replays_do_not_tell_the_control(example):
    def observed_rows(control):
        result = analyse(example[0], PLAN.changed({"control": control, "monitoring": None}))
        report = closed_report(result, CODES, replay=replay_to_report(example[0], result))
        [section] = [each for each in report.sections if each.title == "Later follow-up"]
        assert not re.search("|".join(ARMS), repr(section)) and "Arm A against" not in repr(section)
        return np.array([row[2:] for row in section.blocks[-1].rows if row[1] == "Observed data"])

    first, second = map(observed_rows, ARMS)
    assert first == pytest.approx(second) and len(first) == 3


def test_a_trial_with_an_arm_that_opened_late_gets_its_report_with_no_replay(example):
    trial, plan = example[0], PLAN.changed({"monitoring": None, "report.sections": ["later"], "cutoff": None})
    late = (trial.entry > np.datetime64("2024-03-01")) & (np.arange(900) % 2 == 0)
    arm = Covariate(np.where(late, 2.0, trial.arm.values), (*trial.arm.levels, "Third"))
    trial = replace(trial, arm=arm, died=trial.died | (late & (np.arange(900) % 4 == 0)), disposition=None)
    result = analyse(trial, plan)
    replay = replay_to_report(trial, result)
    lead = closed_report(result, None, replay=replay).sections[1].lead
    assert replay is None and "Third against Standard care, with parametric" in lead and "replay" not in lead


def test_each_report_has_its_own_words_and_not_the_other_s(packs, pdfs):
    for report, own, other in (("named", "Closedword", "Openword"), ("open", "Openword", "Closedword")):
        book = load_workbook(file_of(packs, report, "xlsx"))
        for text in (pdfs[report].text, str([list(sheet.values) for sheet in book])):
            assert text.count(own) == (2 if report == "open" else 4)
            assert other not in text and "Not yet said" not in text
    named = pdfs["named"]
    assert re.search(r"Baseline .{,200}Closedword on balance", " ".join(named.pages[1:]))
    assert "Data to 2024-06-30 Closedword, continue." in named.text
    assert (
        "Look 1 Data cut-off 2025-06-30 Meeting 2025-08-14 Prepared by The trial's statistician"
        in named.pages[0]
    )
    assert "Closedword: [arm] is ahead." in pdfs["coded"].text


def test_the_blinded_run_is_not_given_the_closed_words(example):
    _, plan = blinded(example[0], PLAN)
    assert "Closedword" not in plan.to_toml() and "Openword: [arm] is given." in plan.to_toml()
    assert "[arm]" in " ".join(open_report(example[0], PLAN).advice)


def strings_in(path):
    """Its metadata, bookmarks, tags and every other object, unpacked."""
    reader = PdfReader(path)
    objects = [reader.get_object(number) for number in reader.xref[0]]
    return " ".join(repr(each) + repr(getattr(each, "get_data", str)()) for each in objects)


def test_no_arm_is_named_in_a_coded_or_open_pdf_or_its_metadata(packs, pdfs, example, tmp_path):
    names = re.compile(r"standard\W*care|new\W*treatment", re.IGNORECASE)
    assert names.search(pdfs["named"].text)
    for report in ("coded", "open"):
        assert not names.search(pdfs[report].text + strings_in(file_of(packs, report, "pdf")))
    assert "Arm A" in pdfs["coded"].text and "Arm A" not in pdfs["open"].text
    titled = replace(example[1], plan=PLAN.changed({"report.title": "New treatment in cancer"}))
    write_closed(tmp_path / "named.pdf", example[0], titled, None)
    assert names.search(strings_in(tmp_path / "named.pdf"))
    write_pack(tmp_path, example[0], titled, CODES)
    assert not names.search(strings_in(tmp_path / "arm in cancer 2025-06-30 closed report.pdf"))


@pytest.mark.parametrize("outputs", [["--pack", "."], ["--open-report", "open.pdf"]], ids=["pack", "blind"])
def test_an_arm_s_name_in_a_file_s_name_reaches_no_open_or_coded_report(
    outputs, tmp_path, monkeypatch, capsys, constant_hazards, read_pdf
):
    data = tmp_path / "XanomabVsPlacebo2025.xlsx"
    table = constant_hazards({"Placebo + chemo": 0.3, "Xanomab 200 mg + chemo": 0.3}, 200).rename(
        columns={"id": "Xanomab id"}
    )
    table.to_excel(data, sheet_name="Xanomab trial", index=False)
    (tmp_path / "plan.toml").write_text(
        'control = "Placebo + chemo"\ndata.id = "Xanomab id"\nimputation.methods = []'
    )
    monkeypatch.chdir(tmp_path)
    assert main(["analyse", data.name, "--plan", "plan.toml", *outputs]) == 0
    written = [path for path in tmp_path.iterdir() if path.suffix != ".toml" and path != data]
    assert len(written) == (4 if "--pack" in outputs else 1)
    for path in written:
        if path.suffix == ".pdf":
            text = read_pdf(path).text + strings_in(path)
        else:
            with ZipFile(path) as book:
                text = " ".join(book.read(name).decode() for name in book.namelist())
        assert "[arm]Vs[arm]2025.xlsx" in text
        assert not re.search("xanomab|placebo", path.name + text, re.IGNORECASE)
    assert not re.search("xanomab|placebo", capsys.readouterr().out, re.IGNORECASE)


def test_a_blinded_run_loses_the_title_s_arm_and_still_protects_its_data(example):
    trial, plan = blinded(example[0], PLAN.changed({"report.title": "New treatment in cancer"}))
    assert plan.report.title == "[arm] in cancer"
    assert [each.path for each in trial.sources] == [str(Path(EXAMPLE_TRIAL).resolve())]


def test_a_typed_title_keeps_its_drug_and_the_other_words_lose_it(constant_hazards):
    trial = load(constant_hazards({"Chemo": 0.3, "Xanomab 200 mg + chemo": 0.3}, 200))
    words = {"synopsis": "More rash on xanomab."}
    report = {"title": "Xanomab in lung cancer", "open": words, "closed": words, "sections": []}
    plan = Plan.from_dict({"control": "Chemo", "imputation": {"methods": []}, "report": report})
    for each in (
        open_report(trial, plan),
        closed_report(analyse(trial, plan), ArmCodes().covering(trial.arms)),
    ):
        assert each.heading.trial == "Xanomab in lung cancer"
        assert each.body[0].synopsis == "More rash on [arm]." and "name an arm" in " ".join(each.advice)


def test_only_a_forecast_by_arm_speaks_of_an_arm_s_effect(example):
    plan = PLAN.changed({"model.kind": "illness-death", "imputation.methods": []})
    closed, pooled = (
        " ".join(" ".join(map(section_text, report.sections)).split())
        for report in (closed_report(analyse(example[0], plan), None), open_report(example[0], plan))
    )
    assert "effect of an arm may drift" in closed
    assert "illness-death" in pooled and "drift" not in pooled


def test_neither_report_of_a_coded_pack_gives_the_allocation(example):
    trial, result = example
    plan = PLAN.changed({"monitoring.allocation": 2})
    named, coded = (closed_report(replace(result, plan=plan), codes) for codes in (None, CODES))
    assert "allocation" in section_text(named.sections[-1])
    for report in (coded, open_report(trial, plan)):
        assert "allocation" not in section_text(report.sections[-1])


def test_the_audit_gives_each_recorded_look_a_row(example):
    trial, result = example
    earlier = analyse(trial, PLAN.changed({"cutoff": "2024-06-30", "imputation.methods": []}))
    plan = with_looks(PLAN, record_look((), earlier))
    audit = closed_report(replace(result, plan=plan), None).sections[-1]
    [table] = [each for each in audit.blocks if each.title == "Recorded looks"]
    [found] = earlier.to_dict()["comparisons"]
    look, observed = found["monitoring"], found["observed"]
    [row] = table.rows
    assert row[:3] == ("1", earlier.cohort.cutoff, "New treatment against Standard care")
    assert row[3:] == (
        look["events"],
        look["z"],
        look["efficacy_boundary"],
        observed["log_hr"],
        observed["se"],
    )
    assert "monitoring.looks" not in section_text(audit)


@pytest.mark.parametrize(
    ("observed", "imputed", "words"),
    [
        (0.621, 0.619, "is expected to stay at 0.62"),
        (0.62, 0.63, "is expected to change little, from 0.62 to 0.63"),
        (0.7, 0.6, "in favour of New treatment, from 0.70 to 0.60"),
        (0.7, 0.8, "the advantage of New treatment is expected to shrink"),
        (1.4, 1.2, "the advantage of Standard care is expected to shrink"),
        (0.9, 1.1, "in favour of Standard care, from 0.90 to 1.10"),
    ],
)
def test_the_expected_move_favours_no_arm_that_stays_behind(example, observed, imputed, words):
    [found] = differences_of(example[1])
    before, after = (Estimate(math.log(each), 0.1) for each in (observed, imputed))
    assert words in difference_sentence(replace(found, observed=before, imputed=after))


def test_a_trend_that_the_imputation_cannot_follow_does_not_explain_its_move(example):
    """The example's ratio falls from 0.91 to 0.51, and its relapses are in line with the overall one."""
    [found] = differences_of(example[1])
    found = replace(found, imputed=Estimate(math.log(0.6), 0.1))
    assert "Nothing here explains" in difference_sentence(replace(found, effect_is_fixed=True))
    assert "Nothing here explains" not in difference_sentence(replace(found, effect_is_fixed=False))


def test_baseline_opens_with_a_figure_and_safety_with_its_screen(pdfs):
    for pdf in pdfs.values():
        assert re.search(
            r"patients(, by arm)?\.[^.]*\.[^.]*\. Figure \d+\. Characteristics at entry", pdf.text
        )
    assert "Safety Grade 3 to 5 events and events that stop treatment are commoner" in pdfs["named"].text


def drawings(path):
    """Every stroke and letter of the pages before the Audit, which has the time."""
    pages = PdfReader(path).pages
    audit = max(
        number
        for number, page in enumerate(pages)
        if re.search(r"Appendix \w\.\s*Audit", page.extract_text())
    )
    return [page.get_contents().get_data() for page in pages[:audit]]


def test_shuffling_the_arms_changes_no_stroke_of_the_open_pdf(example, tmp_path):
    trial = example[0]
    shuffled = replace(trial.arm, values=np.random.default_rng(1).permutation(trial.arm.values))
    write_open(tmp_path / "a.pdf", trial, PLAN)
    write_open(tmp_path / "b.pdf", replace(trial, arm=shuffled), PLAN)
    assert (
        drawings(tmp_path / "a.pdf") == drawings(tmp_path / "b.pdf") and len(drawings(tmp_path / "a.pdf")) > 3
    )


def test_exchanging_the_control_changes_no_stroke_of_a_coded_pdf(example, tmp_path):
    """Of the observed data. What is simulated differs by noise, which tests/blinding bounds."""
    sections = ["data", "baseline", "subgroups", "pfs", "audit"]
    plan = PLAN.changed({"imputation.methods": [], "monitoring": None, "report.sections": sections})
    for control in ARMS:
        result = analyse(example[0], plan.changed({"control": control}))
        write_closed(tmp_path / f"{control}.pdf", example[0], result, CODES)
    first, second = (drawings(tmp_path / f"{control}.pdf") for control in ARMS)
    assert first == second and len(first) > 3


def test_no_setting_column_code_or_parsing_note_is_on_a_board_s_page(tmp_path, constant_hazards):
    table = constant_hazards({"A": 0.3, "B": 0.3}, 300).iloc[:, :7].copy()
    table["BMIBL"], table["STRAT1"] = np.random.default_rng(1).normal(25, 3, 300), np.resize(list("aab"), 300)
    labels = {"BMIBL": "Body mass index", "STRAT1": "Risk group"}
    pyreadstat.write_dta(table, tmp_path / "trial.dta", column_labels=labels)
    values = {"control": "A", "strata": ["strat1"], "adjust": ["BMIBL"], "model": {"covariates": ["BMIBL"]}}
    trial = load(tmp_path / "trial.dta")
    result = analyse(trial, Plan.from_dict(values | {"imputation": {"m": 3}}))
    *sections, audit = map(section_text, closed_report(result, None).sections)
    text = " ".join(" ".join(sections).split())
    assert not re.search("BMIBL|STRAT1", text, re.IGNORECASE)
    assert "stratified by Risk group" in text and "Body mass index, for each unit" in text
    assert trial.notes and all(note not in text and note in audit for note in trial.notes)


def test_what_to_set_is_said_to_the_statistician_alone(example):
    early = analyse(example[0], PLAN.changed({"cutoff": "2023-06-30"}))
    assert "'monitoring.target_patients'" in early.monitoring.forecast_problem
    text = " ".join(" ".join(map(section_text, closed_report(early, None).sections[:-1])).split())
    assert "how many more will" in text and "target_patients" not in text


def test_no_setting_reaches_a_lead_or_the_summary_s_answers(example):
    """So few imputations that their noise could explain the move, and a problem with a remedy."""
    [imputation] = example[1].imputations
    noisy = ByContrast(ARMS[0], {ARMS[1]: Estimate(-0.6, 0.2, monte_carlo_error=0.2)})
    problem = "The model is withheld. Try another 'model.kind'."
    result = replace(example[1], imputations=(replace(imputation, log_hr=noisy),), problem=problem)
    for key, setting in (("later", "imputation.m"), ("summary", "model.kind")):
        assert setting in section_text(SECTIONS[key].build(present(result)))
    text = " ".join(" ".join(map(section_text, closed_report(result, None).body)).split())
    assert "within the imputation's Monte Carlo error." in text and "The model is withheld." in text
    assert "imputation.m" not in text and "model.kind" not in text


def test_the_sections_can_be_chosen_but_the_summary_stays(example):
    def report(sections):
        return closed_report(replace(example[1], plan=PLAN.changed({"report.sections": sections})), None)

    chosen = report(["methods", "effect"])
    assert [each.title for each in chosen.sections] == ["Summary", "Treatment effect", "Methods"]
    assert "'Baseline'" in " ".join(chosen.advice)
    with pytest.raises(InputError, match="'efect', which is not a section"):
        report(["efect"])


def test_the_words_are_kept_in_a_project(example, tmp_path):
    save_project(Project(example[0], PLAN, example[1]), tmp_path / "a.trialtool")
    assert open_project(tmp_path / "a.trialtool").plan.report == PLAN.report
    with pytest.raises(InputError, match="cut-off or number"):
        PLAN.changed({"report.open.recommendations": {"June": "Continue"}})


def test_a_closed_pdf_never_replaces_an_open_one_nor_an_annotated_one_unasked(packs, example, tmp_path):
    closed, opened = (Path(shutil.copy(file_of(packs, each, "pdf"), tmp_path)) for each in ("coded", "open"))
    assert (recognise(closed).kind, recognise(opened).kind) == (
        OutputKind.CLOSED_REPORT,
        OutputKind.OPEN_REPORT,
    )
    with pytest.raises(InputError, match="never replaces"):
        write_closed(opened, *example, CODES, force=True)
    with pytest.raises(InputError, match="never replaces"):
        write_open(closed, example[0], PLAN, force=True)
    write_closed(closed, *example, CODES)
    writer = PdfWriter(closed, incremental=True)
    writer.add_outline_item(title="A reader's bookmark", page_number=1)
    writer.write(closed)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match="another program"):
        write_pack(tmp_path, *example, CODES)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    closed.write_bytes(b"%PDF-1.7 and then nothing")
    assert recognise(closed).kind is None


def test_a_pdf_needs_no_qt_and_the_templates_no_package(tmp_path):
    code = (
        "import sys; from trialtool.cli import main; "
        "sys.exit(main(sys.argv[1:]) or any(name.startswith('PySide6') for name in sys.modules))"
    )
    (tmp_path / "plan.toml").write_text('control = "Standard care"')
    words = ["analyse", EXAMPLE_TRIAL, "--plan", tmp_path / "plan.toml", "--open-report", tmp_path / "a.pdf"]
    subprocess.run([sys.executable, "-c", code, *words], check=True, capture_output=True)
    templates = list((Path(__file__).parents[2] / "trialtool/report/render/typst").glob("*.typ"))
    assert templates and not any('"@' in path.read_text() for path in templates)  # which would be downloaded


def test_page_1_says_whether_to_stop_what_harms_and_when_it_ends(packs, pdfs):
    [comparison] = json.loads((packs / "a.json").read_text())["comparisons"]
    monitoring, page = comparison["monitoring"], pdfs["named"].pages[1]
    answers, question = {}, ""
    for asked, answer in pdfs["named"].tables[0].texts:
        question = asked or question
        answers[question] = answers.get(question, "") + answer

    def says(question, words):
        return squeezed(words) in answers[squeezed(question)]

    bold = "".join(each["text"] for each in pdfs["named"].pdf.pages[1].chars if "Bold" in each["fontname"])
    assert squeezed("crossed? No. Is there a safety concern? Possibly. When will") in squeezed(bold)
    assert monitoring["verdict"] == "continue" and says("Is a boundary crossed?", "no boundary is crossed")
    assert says(
        "Is there a safety concern?",
        "that stop treatment are commoner on New treatment than on Standard care",
    )
    assert says(
        "When will the trial end?", f"in {datetime.fromisoformat(monitoring['target_date']['50%']):%B %Y}"
    )
    chances = re.findall(r"\d+%", answers[squeezed("Is it worth going on?")])
    assert chances == [f"{monitoring['predictive_probability']:.0%}"]
    assert "Page 1" in page and "Imputation estimates a later result" in page  # the last answer


def test_a_crossing_and_an_excess_of_deaths_lead_page_1(example, tmp_path, read_pdf):
    """With the better arm as control, the other does harm."""
    plan = PLAN.changed({"control": ARMS[1], "monitoring.harm_alpha": 0.2, "imputation.methods": []})
    plan = plan.changed({"report.closed.synopsis": "A long synopsis. " * 500})
    write_closed(tmp_path / "a.pdf", example[0], analyse(example[0], plan), None)
    page = read_pdf(tmp_path / "a.pdf").pages[1]
    assert "Summary Harm boundary crossed: Standard care against New treatment." in page
    assert (
        "death rate is higher on Standard care" in page and "If the trial goes on, the final analysis" in page
    )


def test_no_safety_concern_is_raised_where_the_arms_are_dealt_at_random(example):
    trial = example[0]
    halves = replace(trial.arm, values=np.arange(len(trial.ids)) % 2.0)
    disposition = replace(trial.disposition, received=None)
    result = analyse(
        replace(trial, arm=halves, disposition=disposition), PLAN.changed({"imputation.methods": []})
    )
    text = section_text(closed_report(result, None).sections[0])
    assert "No clear signal." in text and "finds no clear difference" in text and "Possibly" not in text
