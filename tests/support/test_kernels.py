import importlib.util
import shutil

import pytest

from trialtool.support import kernels as compiled

SOURCE = """
from trialtool.support.kernels import helper, kernel

@helper
def factor():
    return 3

@kernel
def scaled(x):
    return factor() * x
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIALTOOL_CACHE", str(tmp_path / "cache"))
    (tmp_path / "package").mkdir()
    (tmp_path / "package/kernels.py").write_text(SOURCE)
    return tmp_path / "package"


def start(package, x=2):
    """The kernel's answer in a module loaded afresh, and whether it had to be compiled."""
    compiled._sources_digest.cache_clear()
    spec = importlib.util.spec_from_file_location("kernels", package / "kernels.py")
    module = importlib.util.module_from_spec(spec)
    exec(compile(spec.loader.get_source("kernels"), spec.origin, "exec"), vars(module))
    return module.scaled(x), bool(module.scaled.stats.cache_misses)


def test_compiles_once_for_each_type_and_writes_nothing_beside_the_code(package):
    assert [start(package, x) for x in (2, 0.5, 2, 0.5)] == [(6, True), (1.5, True), (6, False), (1.5, False)]
    assert [path.name for path in package.iterdir()] == ["kernels.py"]


def test_a_moved_installation_keeps_its_kernels(package, tmp_path):
    start(package)
    assert start(shutil.copytree(package, tmp_path / "moved", copy_function=shutil.copy)) == (6, False)


def test_a_change_to_any_of_the_packages_kernels_compiles_again(package):
    start(package)
    (package / "kernels.py").write_text(SOURCE.replace("3", "4"))
    assert start(package) == (8, True)
    (package / "helpers.py").write_text("from trialtool.support.kernels import helper")
    assert start(package) == (8, True)


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"", lambda old: old[:-10], lambda old: old[:500] + bytes([old[500] ^ 1]) + old[501:]],
    ids=["emptied", "cut short", "one bit"],
)
def test_a_damaged_file_is_compiled_again_and_mended(package, tmp_path, damage):
    start(package)
    [path] = tmp_path.glob("cache/kernels/*")
    path.write_bytes(damage(path.read_bytes()))
    assert [start(package), start(package)] == [(6, True), (6, False)]


def test_another_kernels_file_is_not_run(package, tmp_path):
    start(package, 2)
    start(package, 0.5)
    first, second = tmp_path.glob("cache/kernels/*")
    shutil.copy(first, second)
    assert [start(package, x)[0] for x in (2, 0.5)] == [6, 1.5]


def test_an_unwritable_cache_costs_time_only(package, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert [start(package), start(package)] == [(6, True), (6, True)]
