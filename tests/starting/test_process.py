"""What the command and the window set for their whole process. Each test starts a new one."""

import os
import subprocess
import sys

import pytest

BLAS_THREADS = """
import scipy.linalg, threadpoolctl
def threads():
    return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}
"""


def printed(program):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    "start", ["from trialtool.cli import main; main(['--version'])", "import trialtool_ui"]
)
def test_our_own_process_starts_blas_on_one_thread(start):
    assert printed(start + BLAS_THREADS + "print(threads())") == "{1}"


def test_a_program_that_loaded_blas_first_is_held_to_one_thread_only_while_we_compute():
    program = """
from trialtool.cli import main
from trialtool.jobs import Job
threadpoolctl.threadpool_limits(2)
main(["--version"])
print(Job().map("", lambda _: threads(), [0]), threads())
"""
    assert printed(BLAS_THREADS + program) == "[{1}] {2}"


def test_the_window_does_not_keep_the_source_of_its_imports():
    program = (
        "import trialtool_ui, linecache, pandas; print(any('pandas' in name for name in linecache.cache))"
    )
    assert printed(program) == "False"
