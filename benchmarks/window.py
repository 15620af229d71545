"""The app, timed through its window: launch, each step as the trial grows, and 100 analyses in a row.

    xvfb-run -a python benchmarks/window.py [PATIENTS ...]

The trials are scaling.py's. A step ends when its page is drawn; its stall is the event loop's longest pause.
Memory and threads are read from /proc, so this needs Linux.
"""

import gc
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication, QFileDialog
from scaling import CHARTER_TRIALS, FILES, STUDY_TRIALS, monitoring, write_trial

from trialtool.project.forms import FITTED
from trialtool_ui.app import prepare
from trialtool_ui.views.section import SectionView
from trialtool_ui.window import MainWindow
from trialtool_ui.worker import Worker

# The real command, with a user who presses Run as soon as the example is open.
LAUNCH = """
import os, time
from trialtool.cli import main
from trialtool_ui.window import MainWindow

def watch(window):
    window.grab()
    print(time.time(), flush=True)
    window.workspace.opened.connect(window.run)
    window.workspace.analysed.connect(lambda: (print(time.time(), flush=True), os._exit(0)))

show = MainWindow.show
MainWindow.show = lambda window: (show(window), watch(window))
main(["gui", "--example"])
"""


def launch(folder):
    for cache in ("empty", "filled"):
        started, env = time.time(), os.environ | {"TRIALTOOL_CACHE": str(folder / "cache")}
        shown, result = map(float, subprocess.check_output([sys.executable, "-c", LAUNCH], env=env).split())
        print(
            f"Launch, kernel cache {cache}: window {shown - started:.2f} s, first result {result - started:.1f} s"
        )


def timed(window, action):
    """Seconds until the window is idle after `action`, and the longest stall meanwhile."""
    loop, timer = QEventLoop(), QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    beats, at_work = [time.perf_counter()], []

    def beat():
        beats.append(time.perf_counter())
        if any(worker.busy for worker in at_work):  # searching the window at every beat would slow the work
            return
        at_work[:] = [worker for worker in window.findChildren(Worker) if worker.busy]
        if not at_work and not any(view.building for view in window.findChildren(SectionView)):
            loop.quit()

    timer.timeout.connect(beat)
    timer.start()
    QTimer.singleShot(0, action)
    loop.exec()
    timer.stop()
    if window.problem.isVisible():
        raise SystemExit(window.problem.message.text())
    return beats[-1] - beats[0], np.diff(beats).max()


def steps(window, folder, patients, covariates):
    plan = write_trial(folder, patients, covariates).changed(monitoring(patients) | {"report.arms": "coded"})
    files, pack = [folder / name for name in FILES], tempfile.mkdtemp(dir=folder)
    QFileDialog.getExistingDirectory = lambda *_: pack

    def tab(step, position):
        window.go(step)
        window.stack.currentWidget().setCurrentIndex(position)
        return window.page

    def replay():
        window.workspace.show_arms("named")
        tab("Simulation", 1).run()

    def simulate(position, trials):
        page = tab("Simulation", position)
        page.change({"source": FITTED})
        page.change({"trials": trials})
        page.run()

    actions = {
        "Read the files": lambda: window.opening.files(files, plan),
        "Data page": lambda: window.projects.importing.use.click(),
        "Move the cut-off": lambda: window.page.slider.setValue(window.page.slider.value() - 1),
        "Run, with monitoring": window.run,
        "Follow a new option, or grey the results": lambda: window.workspace.change({"seed": 2}),
        "Run again": window.run,
        "Model page": lambda: window.go("Model"),
        "Monitoring page": lambda: window.go("Monitoring"),
        "Safety page": lambda: window.go("Safety"),
        "Report page": lambda: window.go("Report"),
        "Then the meeting's pack": lambda: window.page.pack.click(),
        "Prognosis, validated": lambda: window.go("Prognosis").run(),
        "Every patient's risk": lambda: window.page.tabs.setCurrentIndex(1),
        "Replay of four looks": replay,
        f"Charter, {CHARTER_TRIALS} trials": lambda: simulate(2, CHARTER_TRIALS),
        f"Simulation study, {STUDY_TRIALS} trials": lambda: simulate(0, STUDY_TRIALS),
    }
    figures = {name: timed(window, action) for name, action in actions.items()}
    window.go("Prognosis").tabs.setCurrentIndex(0)
    return figures


def repeat(window):
    timed(window, window.opening.example)
    for run in range(1, 101):
        window.workspace.change({"seed": run, "imputation.tipping_point": "arm" if run % 2 else None})
        for action in (window.run, lambda: window.go("Model"), lambda: window.go("Treatment effect")):
            timed(window, action)
        if run % 10 == 0:
            status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
            memory, threads = int(status["VmRSS"].split()[0]) / 1024, int(status["Threads"])
            print(
                f"After {run:3} analyses: {memory:.0f} MB, {threads} threads, {len(QApplication.allWidgets())} widgets"
            )


def main(sizes):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["XDG_CONFIG_HOME"] = name
        launch(folder)
        prepare()
        window = MainWindow()
        window.projects.may_discard = lambda: True
        window.resize(1280, 720)
        window.show()
        steps(window, folder, 300, 2)  # warm
        gc.freeze()
        repeat(window)
        for covariates in (2, 15):
            columns = [steps(window, folder, patients, covariates) for patients in sizes]
            print(f"\n| {covariates} covariates: seconds (longest stall, ms) |", *(f"{n:,} |" for n in sizes))
            print("| --- |" + " ---: |" * len(sizes))
            for step in columns[0]:
                print(
                    f"| {step} |",
                    *(f"{each[step][0]:.2f} ({each[step][1] * 1000:.0f}) |" for each in columns),
                )
        window.close()


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [200, 1000, 10_000, 100_000])
