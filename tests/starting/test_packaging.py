"""What can be told of the installers without building them. packaging/verify.py tests the built ones."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
PACKAGING = ROOT / "packaging"
PINS = (PACKAGING / "pins/wheels.txt").read_text("utf-8")
WORKFLOW = ROOT / ".github/workflows/release.yml"


def needs(program):
    return pytest.mark.skipif(sys.platform == "win32" or not shutil.which(program), reason=f"needs {program}")


@pytest.fixture
def module(monkeypatch, tmp_path):
    """Imports one of packaging's, afresh, with its build folder in the test's."""
    monkeypatch.syspath_prepend(PACKAGING)
    monkeypatch.setenv("TRIALTOOL_BUILD", str(tmp_path))
    yield import_module
    for path in PACKAGING.glob("*.py"):
        sys.modules.pop(path.stem, None)


def test_the_pins_are_up_to_date_and_name_no_registry(module):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert PINS.startswith(module("runtime").dependencies_line(project))
    assert not any("://" in path.read_text("utf-8") for path in PACKAGING.glob("pins/*"))


def test_the_build_imports_only_modules_that_exist():
    code = "".join(path.read_text("utf-8") for path in PACKAGING.rglob("*.py"))
    names = re.findall(r"from (trialtool[\w.]*) import", code)
    assert len(names) > 5 and [name for name in names if not find_spec(name)] == []


@pytest.mark.parametrize(
    ("wheel", "folder"),
    [("pyside6-essentials", "Qt"), ("pyside6-essentials", "Qt third-party code"), ("typst", "Typst fonts")],
)
def test_a_notice_is_for_the_pinned_version(wheel, folder):
    [version] = re.findall(rf"^{wheel}==(\S+)", PINS, re.MULTILINE)
    assert version in (PACKAGING / "licences" / folder / "NOTICE").read_text("utf-8").splitlines()[0]


def test_each_licence_within_qt_has_its_text():
    notice = (PACKAGING / "licences/Qt third-party code/NOTICE").read_text("utf-8")
    taken = set(re.findall(r", in Qt [\w ]+: (\S+)", notice))
    assert len(taken) > 10 and [name for name in taken if f"\n{name}\n---" not in notice] == []


def test_the_windows_script_has_no_forward_slash_in_a_path():
    paths = re.findall(r'"\$\{TREE\}[^"]*"', (PACKAGING / "windows/installer.nsi").read_text("utf-8"))
    assert paths and not any("/" in path for path in paths)


@needs("makensis")
def test_and_it_compiles(module, tmp_path):
    (tree := tmp_path / "tree/runtime").mkdir(parents=True)
    (tree / "python.exe").write_bytes(os.urandom(500_000))
    shutil.copy(PACKAGING / "trialtool.ico", tree.parent)
    module("formats").nsis(tree.parent, "1.0", tmp_path / "setup.exe")
    assert (tmp_path / "setup.exe").stat().st_size > 500_000


@needs("cc")
def test_the_macos_executable_is_a_real_program(module, tmp_path):
    python = tmp_path / "tree/runtime/bin/python3.11"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\nprintf "[%s]" "$@"; exit 7\n')
    python.chmod(0o755)
    (tmp_path / "tree/bin").mkdir()
    shutil.copy(PACKAGING / "launcher.sh", tmp_path / "tree/bin/trialtool")
    module("formats").app_bundle(tmp_path / "tree", "1.0", tmp_path / "Zoë's apps/trialtool.app")
    executable = tmp_path / "Zoë's apps/trialtool.app/Contents/MacOS/trialtool"
    assert not executable.is_symlink() and not executable.read_bytes().startswith(b"#!")
    done = subprocess.run([executable, "check", "a b.xlsx"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (7, "[-I][-m][trialtool][check][a b.xlsx]")


@needs("actionlint")
def test_the_workflow_passes_actionlint():
    subprocess.run(["actionlint", WORKFLOW], check=True)


@needs("sha256sum")
@pytest.mark.parametrize("built", [["linux", "windows"], []])
def test_a_release_is_drafted_from_the_builds_that_passed(tmp_path, built):
    """The job's own script, with a `gh` that prints its arguments."""
    jobs = yaml.safe_load(WORKFLOW.read_text("utf-8"))["jobs"]
    assert "!cancelled()" in jobs["release"]["if"] and not jobs["build"]["strategy"]["fail-fast"]
    for system in built:
        (tmp_path / "dist").mkdir(exist_ok=True)
        (tmp_path / f"dist/trialtool-1.0-{system}-x64").touch()
    script = 'gh() { echo "$@"; }\n' + jobs["release"]["steps"][-1]["run"]
    said = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"dist/trialtool-1.0-(\w+)", said) == built
    assert re.findall(r"no (\w+) installer", said) == (["macos"] if built else [])
