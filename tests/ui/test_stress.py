"""The window stays live, and survives being hurried. Timings take the best of a few tries."""

import gc
import random
import threading
import time

import numpy as np
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtWidgets import QApplication

from trialtool.plan import Plan
from trialtool.simulation.generator import CONTROL, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool_resources import EXAMPLE_PLAN
from trialtool_ui.state import State

EFFECT = "Treatment effect"
LONG_RUN = {"imputation.m": 10_000}


def best_of_five(measure, limit):
    for _ in range(5):
        if (seconds := measure()) < limit:
            break
    return seconds


def until_imputing(user):
    with user.qtbot.waitSignal(
        user.window.workspace.worker.progressed, timeout=180_000, check_params_cb=lambda _, done: done > 0
    ):
        user.click(user.window.header.run)


def small_trial(seed):
    plan = Plan.from_dict({"control": CONTROL, "imputation": {"m": 3}})
    return State(simulate_trial(scenario("thesis 2", patients=200), seed), plan)


def test_the_event_loop_never_stalls_for_100_ms_in_a_warm_run(user, example):
    user.run()
    gc.collect()
    gc.freeze()  # as the app does once it is warm

    def longest_stall():
        example.workspace.open(State(example.workspace.state.trial, Plan.read(EXAMPLE_PLAN)))
        user.settle()
        beats = [time.perf_counter()]
        timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: beats.append(time.perf_counter()))
        timer.start()
        user.run()
        timer.stop()
        assert len(example.go(EFFECT).view.cards) > 5
        return np.diff([*beats, time.perf_counter()]).max()

    assert best_of_five(longest_stall, 0.1) < 0.1


def test_cancel_stops_the_computing_within_half_a_second(user, example):
    example.workspace.change(LONG_RUN)

    def seconds_to_stop():
        until_imputing(user)
        start, stopped = time.perf_counter(), threading.Event()
        user.click(example.header.cancel)
        assert example.header.run.isEnabled()
        example.workspace.worker.before_all(stopped.set)  # reached only when the thread is free
        assert stopped.wait(60)
        return time.perf_counter() - start

    assert best_of_five(seconds_to_stop, 0.5) < 0.5
    user.settle()
    assert example.workspace.state.run is None


def test_an_option_changed_in_mid_run_leaves_the_result_stale(user, example):
    example.workspace.change({"imputation.bootstraps": 5000})  # so that it does not follow
    user.click(example.header.run)
    user.type(EFFECT, "seed", "2")
    user.settle()
    assert example.go(EFFECT).view.stale
    assert example.workspace.state.result is None


def test_a_trial_opened_in_mid_run_never_gets_the_last_ones_result(user, window):
    window.workspace.open(small_trial(1).changed(LONG_RUN))
    until_imputing(user)
    window.opening.example()
    user.settle()
    assert len(window.workspace.state.trial.ids) == 900
    assert window.workspace.state.run is None


def test_closing_in_mid_run_leaves_no_thread(user, example):
    example.workspace.change(LONG_RUN)
    until_imputing(user)
    assert example.close()
    assert [
        thread for thread in threading.enumerate() if thread.name.startswith(("trialtool", "ThreadPool"))
    ] == []


def test_a_flurry_of_actions_ends_with_the_result_of_the_options_on_screen(user, window):
    workspace, chance = window.workspace, random.Random(1)
    workspace.open(small_trial(1))
    actions = [
        window.run,
        window.run,
        workspace.worker.cancel,
        lambda: workspace.change({"seed": chance.randrange(9)}),
        lambda: workspace.show_arms(chance.choice(["named", "coded", "hidden"])),
        lambda: window.go(chance.choice(["Data", "Model", EFFECT, "Monitoring", "Report"])),
        lambda: workspace.open(small_trial(chance.randrange(9))),
    ]
    for _ in range(150):
        chance.choice(actions)()
        user.qtbot.wait(chance.choice([0, 0, 1, 30]))
    workspace.show_arms("named")
    window.go(EFFECT)
    user.settle()
    user.run()
    state = workspace.state
    assert state.run.plan == state.plan
    assert f"{state.trial.died.sum()} observed deaths" in window.go(EFFECT).view.lead.text()


def test_repeated_analyses_leave_no_widgets_or_threads_behind(user, window):
    counts = []
    for seed in range(6):
        window.workspace.open(small_trial(seed % 2))
        user.run()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        counts.append((len(QApplication.allWidgets()), threading.active_count()))
    assert counts[5] == counts[3]
