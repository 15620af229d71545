import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numba
import pytest

import trialtool
from trialtool.support import sources

SOURCE = """
from trialtool.support.kernels import helper, kernel

@helper
def factor():
    return 3

@kernel
def scaled(x):
    return factor() * x
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIALTOOL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/kernels"


def start(x=2):
    """The kernel's answer in a module loaded afresh, and whether it had to be compiled."""
    module = {"__name__": "trialtool.support.kernels"}
    exec(SOURCE, module)
    return module["scaled"](x), bool(module["scaled"].stats.cache_misses)


def test_compiles_once_for_each_type():
    assert [start(x) for x in (2, 0.5, 2, 0.5)] == [(6, True), (1.5, True), (6, False), (1.5, False)]


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"", lambda old: old[:-10], lambda old: old[:500] + bytes([old[500] ^ 1]) + old[501:]],
    ids=["emptied", "cut short", "one bit"],
)
def test_a_damaged_file_is_compiled_again_and_mended(cache, damage):
    start()
    [path] = cache.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [start(), start()] == [(6, True), (6, False)]


def test_another_kernels_file_is_not_run(cache):
    start(2)
    start(0.5)
    first, second = cache.iterdir()
    shutil.copy(first, second)
    assert [start(x)[0] for x in (2, 0.5)] == [6, 1.5]


def test_what_the_installer_compiled_serves_a_user_until_it_is_damaged(cache, tmp_path, monkeypatch):
    start()
    installed = cache.parent.rename(tmp_path / "installed")
    monkeypatch.setattr("trialtool.support.kernels.INSTALLED_CACHE", installed)
    assert start() == (6, False) and not cache.exists()
    [path] = installed.glob("kernels/*")
    path.write_bytes(path.read_bytes()[:-10])
    assert [start(), start()] == [(6, True), (6, False)]


def test_an_unwritable_cache_costs_time_only(cache):
    cache.parent.write_text("a file where the folder should be")
    assert [start(), start()] == [(6, True), (6, True)]


def test_another_librarys_kernels_stay_out_of_the_cache(cache):
    start()

    @numba.njit(cache=True)
    def theirs(x):
        return x

    assert not Path(theirs.stats.cache_path).is_relative_to(cache.parent)


def test_compiling_removes_only_other_versions_disused_kernels(cache):
    def aged(path, days):
        path.touch()
        os.utime(path, (time.time() - days * 86400,) * 2)
        return path

    start(2)
    [own] = cache.iterdir()
    recent = cache / own.name.replace(sources.DIGEST, "1" * 16)
    kept = [aged(own, 400), aged(recent, 6), aged(cache / "not-a-kernel", 400)]
    disused = aged(cache / own.name.replace(sources.DIGEST, "2" * 16), 8)
    start(0.5)
    assert all(path.exists() for path in kept) and not disused.exists()


def test_loading_a_kernel_counts_as_use(cache):
    start()
    [path] = cache.iterdir()
    os.utime(path, (0, 0))
    assert start() == (6, False) and time.time() - path.stat().st_mtime < 600


def test_the_digest_follows_the_version(monkeypatch):
    before = sources.digest_on_disk()
    monkeypatch.setattr(sources, "version", lambda name: "99.0")
    assert sources.digest_on_disk() != before


@pytest.fixture
def checkout(tmp_path):
    """A copy of the package with one more kernel, whose constant is in a plain file of another folder."""
    package = tmp_path / "checkout/trialtool"
    shutil.copytree(Path(trialtool.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "models/constant.py").write_text("FACTOR = 3")
    source = SOURCE.replace("return 3", "return FACTOR") + "from trialtool.models.constant import FACTOR"
    (package / "survival/scaling.py").write_text(source)
    return package.parent


def launch(checkout, x=2, first=""):
    ask = (
        f"from trialtool.survival.scaling import scaled; print(scaled({x}), bool(scaled.stats.cache_misses))"
    )
    command = [sys.executable, "-B", "-c", f"{first}\n{ask}"]
    return subprocess.Popen(command, cwd=checkout, stdout=subprocess.PIPE, text=True)


def answer(process):
    return process.communicate(timeout=120)[0].strip()


def test_an_edit_to_a_file_that_imports_no_kernel_compiles_again_but_a_move_does_not(checkout, tmp_path):
    assert answer(launch(checkout)) == "6 True"
    moved = shutil.copytree(checkout, tmp_path / "moved", copy_function=shutil.copy)
    (checkout / "trialtool/models/constant.py").write_text("FACTOR = 4")
    assert answer(launch(checkout)) == "8 True"
    assert answer(launch(moved)) == "6 False"


def test_an_edit_while_a_process_runs_leaves_nothing_stale(checkout):
    edit = "import trialtool.support.kernels; open('trialtool/models/constant.py', 'w').write('FACTOR = 4')"
    assert answer(launch(checkout, first=edit)) == "8 True"
    (checkout / "trialtool/models/constant.py").write_text("FACTOR = 3")
    assert answer(launch(checkout)) == "6 True"


def test_processes_that_start_together_leave_a_sound_cache(checkout):
    together = [launch(checkout, x) for x in (2, 2, 0.5)]
    assert [answer(process).split()[0] for process in together] == ["6", "6", "1.5"]
    assert [answer(launch(checkout, x)) for x in (2, 0.5)] == ["6 False", "1.5 False"]
