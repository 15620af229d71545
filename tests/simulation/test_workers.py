"""Workers that fail. Each cluster is the test's own, on loopback."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

import trialtool
from trialtool import InputError, Plan
from trialtool.jobs import Job
from trialtool.simulation import cluster
from trialtool.simulation.generator import Population
from trialtool.simulation.processes import processes
from trialtool.simulation.run import outcomes_of
from trialtool.simulation.scenarios import scenario
from trialtool.simulation.study import Study
from trialtool.support.errors import TrialtoolError

distributed = pytest.importorskip("distributed")
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@pytest.fixture(autouse=True)
def checkpoints(tmp_path, monkeypatch):
    monkeypatch.setattr("trialtool.simulation.checkpoint.studies_folder", lambda: tmp_path / "studies")


@pytest.fixture(scope="module")
def study():
    """Its 200 trials are 10 batches, so most are still to be sent when the first comes back."""
    plan = Plan.from_dict({"imputation": {"methods": []}})
    return Study.of(Population.of(scenario("thesis 1", patients=200)), plan, 200)


def outcomes(study, job=None, scheduler=None):
    with outcomes_of(study, job or Job(threads=1), scheduler) as found:
        return found.tobytes()


class LocalDask:
    """Separate processes, so that they can have other code, or be killed."""

    def __init__(self, folder, stack):
        self.folder, self._stack, self.workers = folder, stack, []
        self._file = folder / "scheduler.json"
        self.scheduler = self._start(folder, "dask_scheduler", "--port", "0", "--scheduler-file", self._file)
        with self.client() as client:
            self.address = client.scheduler.address

    def client(self):
        return distributed.Client(scheduler_file=str(self._file), set_as_default=False)

    def _start(self, folder, program, *words):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *LOOPBACK, *words]
        process = self._stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
        self._stack.callback(process.kill)
        return process

    def add_worker(self, folder=None):
        """It imports any trialtool in `folder`."""
        words = self.address, "--no-nanny", "--nthreads", "1", "--local-directory", self.folder
        self.workers.append(self._start(folder or self.folder, "dask_worker", *words))
        with self.client() as client:
            client.wait_for_workers(len(self.workers), timeout=120)

    def kill_worker(self):
        self.workers.pop().kill()
        with self.client() as client:
            while client.nthreads():
                time.sleep(0.05)


@pytest.fixture
def dask(tmp_path):
    with ExitStack() as stack:
        yield LocalDask(tmp_path, stack)


def once_under_way(*actions):
    """A job that acts when the first batch has come back."""
    waiting = list(actions)

    def progress(stage, done):
        while done > 0.05 and waiting:
            waiting.pop(0)()

    return Job(progress, threads=1)


def edited_copy(folder):
    package = shutil.copytree(Path(trialtool.__file__).parent, folder / "other/trialtool")
    with (package / "simulation/generator.py").open("a") as module:
        module.write("EDITED = True\n")
    return package.parent


def older_layout(folder):
    (folder / "other/trialtool").mkdir(parents=True)
    (folder / "other/trialtool/__init__.py").touch()
    return folder / "other"


@pytest.mark.parametrize("other_code", [edited_copy, older_layout])
def test_a_worker_with_other_code_is_refused(study, dask, other_code, tmp_path):
    dask.add_worker(other_code(tmp_path))
    with pytest.raises(InputError, match=r"worker at tcp://127\.0\.0\.1:\d+ does not have this trialtool"):
        outcomes(study, scheduler=dask.address)


def test_so_is_one_that_joins_late(study, dask, tmp_path):
    dask.add_worker()
    job = once_under_way(dask.kill_worker, lambda: dask.add_worker(edited_copy(tmp_path)))
    with pytest.raises(InputError, match="does not have this trialtool"):
        outcomes(study, job, dask.address)


def test_with_no_worker_left_it_stops_and_can_resume(study, dask, monkeypatch):
    expected = outcomes(study)
    with pytest.raises(InputError, match=r"has no workers\. Start some"):
        outcomes(study, scheduler=dask.address)
    dask.add_worker()
    with monkeypatch.context() as patch, pytest.raises(InputError, match="no workers left"):
        patch.setattr(cluster, "_PATIENCE", 3)
        outcomes(study, once_under_way(dask.kill_worker), dask.address)
    dask.add_worker()
    stages = []
    assert outcomes(study, Job(lambda stage, done: stages.append(stage)), dask.address) == expected
    assert "already done" in stages[0]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize("fate", ["SIGKILL", "SIGTERM", "SIGSTOP"])
def test_a_lost_scheduler_is_a_plain_error(study, dask, fate, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 3)
    dask.add_worker()
    job = once_under_way(lambda: dask.scheduler.send_signal(getattr(signal, fate)))
    with pytest.raises(InputError, match="Lost the Dask scheduler"):
        outcomes(study, job, dask.address)


def test_and_the_command_prints_nothing_else(dask, tmp_path):
    dask.add_worker()
    words = "simulate", "--trials", "20000", "--scheduler", dask.address
    code = (
        "import pathlib, sys, trialtool.cli, trialtool.simulation.checkpoint as checkpoint;"
        "checkpoint.studies_folder = pathlib.Path.cwd; sys.exit(trialtool.cli.main())"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, *words], cwd=tmp_path, stderr=subprocess.PIPE
    ) as command:
        with dask.client() as client:
            while command.poll() is None and not any(client.processing().values()):
                time.sleep(0.05)
        dask.scheduler.kill()
        errors = command.communicate()[1].decode()
    assert errors.startswith("trialtool: Lost the Dask scheduler") and len(errors.splitlines()) == 1


def test_windows_gets_no_more_processes_than_it_allows(study, monkeypatch):
    """Python's own pool refuses more than 61 where `sys.platform` says Windows."""
    monkeypatch.setattr("trialtool.simulation.processes.sys", type("sys", (), {"platform": "win32"}))
    monkeypatch.setattr("concurrent.futures.process.sys", type("sys", (), {"platform": "win32"}))
    with processes(study, 128) as workers:
        assert workers.capacity() == 61


class Fatal:
    """It ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_process_that_dies_is_a_plain_error():
    with pytest.raises(TrialtoolError, match="worker process ended early"), processes(Fatal(), 1) as workers:
        workers.submit([0]).result()
