import threading
import time

import pytest
from PySide6.QtCore import QObject

from trialtool.jobs import time_left
from trialtool.support.errors import InputError
from trialtool_ui.worker import Worker


@pytest.fixture
def worker(qapp):
    parent = QObject()
    worker = Worker(parent)
    yield worker
    worker.close()


def test_tasks_run_in_order_off_the_window_thread_and_answer_on_it(qtbot, worker):
    seen = []
    for number in range(3):
        worker.start(
            "",
            lambda job, number=number: (number, threading.current_thread() is threading.main_thread()),
            lambda outcome: seen.append((*outcome, threading.current_thread() is threading.main_thread())),
            seen.append,
        )
    qtbot.waitUntil(lambda: not worker.busy)
    assert seen == [(0, False, True), (1, False, True), (2, False, True)]


def test_cancel_answers_at_once_and_drops_the_late_result(qtbot, worker):
    begun, release, seen = threading.Event(), threading.Event(), []
    worker.start(
        "",
        lambda job: begun.set() or release.wait(),
        seen.append,
        seen.append,
        lambda: seen.append("cancelled"),
    )
    worker.start("", lambda job: seen.append("queued"), seen.append, seen.append)
    begun.wait()
    worker.cancel()
    assert not worker.busy
    worker.start("", lambda job: "next", seen.append, seen.append)
    release.set()
    qtbot.waitUntil(lambda: not worker.busy)
    assert seen == ["cancelled", "next"]


def test_a_users_error_goes_to_the_task_and_any_other_to_the_exception_hook(qtbot, worker):
    def refuse(job):
        raise InputError("Choose another.")

    seen = []
    with qtbot.captureExceptions() as uncaught:
        worker.start("", refuse, seen.append, seen.append)
        worker.start("", lambda job: 1 / 0, seen.append, seen.append)
        qtbot.waitUntil(lambda: not worker.busy)
    assert list(map(str, seen)) == ["Choose another."]
    assert [kind for kind, _, _ in uncaught] == [ZeroDivisionError]


def test_progress_is_throttled(qtbot, worker):
    def chatter(job):
        while True:
            job.report("Working", 0.5)
            time.sleep(0.0001)

    shown = []
    worker.progressed.connect(lambda stage, fraction: shown.append((stage, fraction)))
    start = time.monotonic()
    worker.start("Starting", chatter, print, print)
    qtbot.waitUntil(lambda: shown.count(("Working", 0.5)) >= 3)
    assert len(shown) <= 2 + (time.monotonic() - start) / 0.09


def test_time_left_follows_the_rate_so_far():
    assert time_left(1, 0.5, 0.5) == ""
    assert time_left(10, 0.25, 0.75) == "about 30 s left"
    assert time_left(60, 0.1, 0.5) == "about 5 min left"
