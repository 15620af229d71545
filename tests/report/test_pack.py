"""The files for a meeting, as the command line writes them for the simulated example."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from pypdf import PdfWriter

from trialtool import InputError, analyse
from trialtool.project.looks import record_look, with_looks
from trialtool.report.books import (
    closed_report,
    write_closed,
    write_open,
    write_pack,
)
from trialtool.report.render.text import section_text
from trialtool.support.output_kinds import OutputKind, recognise
from trialtool_resources import EXAMPLE_TRIAL

from .meeting import CODES, PLAN, file_of


@pytest.mark.parametrize("report", ["named", "coded", "open"])
def test_the_body_is_short_full_and_legible(pdfs, report):
    pdf = pdfs[report]
    assert pdf.page_of(r"Appendix A\.") + 1 <= 14
    assert pdf.layout_faults() == []
    assert {letter["fontname"].split("+")[1][:10] for letter in pdf.pdf.chars} <= {"Libertinus"}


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


def test_baseline_opens_with_a_figure_and_safety_with_its_screen(pdfs):
    for pdf in pdfs.values():
        assert re.search(
            r"patients(, by arm)?\.[^.]*\.[^.]*\. Figure \d+\. Characteristics at entry", pdf.text
        )
    assert "Safety Grade 3 to 5 events and events that stop treatment are commoner" in pdfs["named"].text


def test_the_sections_can_be_chosen_but_the_summary_stays(example):
    def report(sections):
        return closed_report(replace(example[1], plan=PLAN.changed({"report.sections": sections})), None)

    chosen = report(["methods", "effect"])
    assert [each.title for each in chosen.sections] == ["Summary", "Treatment effect", "Methods"]
    assert "'Baseline'" in " ".join(chosen.advice)
    with pytest.raises(InputError, match="'efect', which is not a section"):
        report(["efect"])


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
