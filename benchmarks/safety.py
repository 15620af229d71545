"""How the safety tables scale, in CPU time, on simulated trials with 3,000 terms.

python benchmarks/safety.py            load and report 20,000 to 2,000,000 events, and refuse one more
python benchmarks/safety.py --window   work the Safety page with 200,000 events
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import process_time, sleep, thread_time

import numpy as np
import pandas as pd

from trialtool import InputError, Plan, load
from trialtool.analysis import cut_for, safety_for
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.presentation import present_safety
from trialtool.importing.files.formats import MAX_EVENTS
from trialtool.report.sections.conduct import trial_conduct
from trialtool.report.sections.listings import patient_listings
from trialtool.report.sections.safety import events_section, terms_section
from trialtool.summaries.adverse_events import EventFilter
from trialtool.summaries.risk_difference import miettinen_nurminen
from trialtool.trial.trial import Trial

TERMS, REPEATS = 3_000, 3
PLAN = Plan.from_dict({"control": "Placebo"})


def write_files(folder: Path, events: int, count: int) -> list[Path]:
    """Of `count` patients, whose events are in no order."""
    random = np.random.default_rng(1)
    entry = np.datetime64("2020-01-01") + random.integers(1000, size=count)
    last, ids = entry + random.integers(400, 900, count), np.char.add("P", np.arange(count).astype(str))
    patients = {
        "id": ids,
        "arm": random.choice(["Placebo", "Active"], count),
        "entry_date": entry,
        "last_contact_date": last,
        "death_date": np.where(random.random(count) < 0.2, last, np.datetime64("NaT")),
        "first_dose_date": entry + 1,
        "last_dose_date": entry + random.integers(30, 400, count),
    }
    owner, weights = random.integers(count, size=events), 1 / np.arange(10, TERMS + 10)
    term = random.choice(TERMS, events, p=weights / weights.sum())
    adverse_events = {
        "id": ids[owner],
        "preferred_term": np.char.add("Term ", term.astype(str)),
        "organ_class": np.char.add("Class ", (term % 27).astype(str)),
        "onset_date": entry[owner] + random.integers(300, size=events),
        "grade": random.integers(1, 5, events),
        "serious": np.where(random.random(events) < 0.05, "Y", "N"),
    }
    paths = [folder / "patients.csv", folder / "events.csv"]
    for path, table in zip(paths, (patients, adverse_events), strict=True):
        pd.DataFrame(table).to_csv(path, index=False)
    return paths


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    """The least of a few runs."""
    times = []
    for _ in range(REPEATS):
        started = process_time()
        work(*arguments)
        times.append(process_time() - started)
    return min(times)


def sections(trial: Trial) -> None:
    cohort = cut_for(trial, PLAN)
    shown = present_safety(cohort, safety_for(trial, cohort, PLAN), PLAN, ArmCodes().covering(trial.arms))
    for build in (events_section, patient_listings, trial_conduct):
        build(shown)
    terms_section(shown, EventFilter())


def refuse(paths: list[Path]) -> None:
    try:
        load(paths)
    except InputError as error:
        assert "adverse events, which is the limit" in str(error)
    else:
        raise AssertionError("the file was not refused")


def scaling(folder: Path) -> None:
    print(f"{'events':>10} {'patients':>9} {'load':>6} {'tables':>6}   times the line above")
    sizes = MAX_EVENTS // 100, MAX_EVENTS // 10, MAX_EVENTS
    for patients in ([10_000] * 3, [events // 10 for events in sizes]):
        before = None
        for events, count in zip(sizes, patients, strict=True):
            paths = write_files(folder, events, count)
            times = cpu_seconds(load, paths), cpu_seconds(sections, load(paths))
            now = np.array([*times, sum(times)])
            ratios = "" if before is None else "load {:.1f}, tables {:.1f}, both {:.1f}".format(*now / before)
            print(f"{events:>10,} {count:>9,} {now[0]:>6.2f} {now[1]:>6.2f}   {ratios}")
            before = now
    with paths[1].open("a") as stream:
        stream.write("P1,Term 1,Class 1,2021-01-01,1,N\n")
    print(f"Refusing {MAX_EVENTS + 1:,} events: {cpu_seconds(refuse, paths[::-1]):.2f} s")
    print(f"The same, after reading the patients: {cpu_seconds(refuse, paths):.2f} s")
    cases = np.random.default_rng(1).integers(500, size=(2, TERMS))
    print(f"{TERMS:,} intervals: {cpu_seconds(miettinen_nurminen, cases[0], 900, cases[1], 800):.3f} s")


def window(folder: Path) -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import QSettings, Qt
    from PySide6.QtWidgets import QApplication

    from trialtool_ui.app import prepare
    from trialtool_ui.state import State
    from trialtool_ui.views.section import SectionView
    from trialtool_ui.window import MainWindow
    from trialtool_ui.worker import Worker

    trial, application = load(write_files(folder, 200_000, 20_000)), QApplication([])
    sections(trial)  # so that the kernels are loaded
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    prepare()
    main = MainWindow()
    main.show()

    def step(name: str, action: Callable[[], object]) -> None:
        started, turn = process_time(), thread_time()
        action()
        longest, busy = 0.0, True
        while busy:
            application.processEvents()
            longest = max(longest, thread_time() - turn)
            busy = any(each.busy for each in main.findChildren(Worker))
            busy |= any(each.building for each in main.findChildren(SectionView))
            sleep(0.005)
            turn = thread_time()
        print(f"{name:<22} {process_time() - started:5.2f} s, longest turn of the event loop {longest:.3f} s")

    step("Open the trial", lambda: main.workspace.open(State(trial, PLAN)))
    step("Adverse events", lambda: main.go("Safety"))
    tabs = main.stack.currentWidget()
    step("Terms", lambda: tabs.setCurrentIndex(1))
    page = main.page
    table = page.view.cards[0].body
    print(f"{len(table.cells.rows):,} terms")
    step("Sort", lambda: table.horizontalHeader().setSortIndicator(5, Qt.SortOrder.DescendingOrder))
    step("Click a term", lambda: table.clicked.emit(table.cells.index(0, 0)))
    step("Serious only", lambda: page.serious.setChecked(True))
    step("Listings", lambda: tabs.setCurrentIndex(2))
    step("Conduct", lambda: tabs.setCurrentIndex(3))
    step("Hide the arms", lambda: main.workspace.show_arms("hidden"))
    for worker in main.findChildren(Worker):
        worker.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        (window if "--window" in sys.argv else scaling)(Path(temporary))
