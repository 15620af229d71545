"""Starting trialtool where things are otherwise: Windows's habits are imitated, and so is a bare Linux."""

import ctypes
import os
import re
import runpy
import subprocess
import sys
import venv
from pathlib import Path
from types import SimpleNamespace

import pytest

from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL

ROOT = Path(__file__).parents[2]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it is about Linux, or imitates Windows there")


def trialtool(*words, **variables):
    command = [sys.executable, "-m", "trialtool", *words]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, encoding="utf-8")


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path):
    plan, looks = tmp_path / "plan.toml", tmp_path / "looks ≥ 1.toml"
    changes = '[imputation]\nmethods = []\n[report]\nrelapse_word = "rise ≥ 2"\n'
    plan.write_text(EXAMPLE_PLAN.read_text("utf-8") + changes, "utf-8")
    words = "analyse", EXAMPLE_TRIAL, "--plan", plan, "--looks", looks, "--record"
    done = trialtool(*words, PYTHONIOENCODING="cp1252")
    assert done.returncode == 0, done.stderr
    assert "≥" in done.stdout and f"Recorded this look in {looks}" in done.stderr


@on_linux
def test_a_checkout_under_an_accent_is_found_whatever_the_code_page(tmp_path):
    """As on Windows, file names are Unicode here, and the locale's encoding is not."""
    checkout = tmp_path / "Zoë Álvarez"
    venv.create(checkout / ".venv", symlinks=True)
    (checkout / "ui").mkdir()
    (checkout / "ui/in_the_checkout.py").touch()
    [site] = checkout.glob(".venv/lib/*/site-packages")
    (site / "_editable_impl_trialtool.pth").write_text(f"{checkout}\n{checkout / 'ui'}", "utf-8")
    command = [checkout / ".venv/bin/python", "-X", "utf8", "-c", "import in_the_checkout"]

    def is_found():
        return subprocess.run(command, env={"LC_ALL": "C"}, capture_output=True).returncode == 0

    assert not is_found() or sys.version_info >= (3, 12)  # later Pythons try UTF-8 first
    for _ in range(2):
        runpy.run_path(str(ROOT / "scripts/run.py"))["make_paths_relative"](checkout / ".venv")
        assert is_found()


def test_run_cmd_keeps_its_arguments_out_of_brackets():
    """cmd pastes them in before it parses a line, so the ) of data(1).xlsx would end a block."""
    lines = [line for line in (ROOT / "run.cmd").read_text().splitlines() if not line.startswith("rem ")]
    assert sum("%*" in line for line in lines) == 1
    assert not re.search("[()]", "".join(lines))


@pytest.fixture
def under_pythonw(monkeypatch):
    """Gives the exit status, and the text of each message box."""

    def start(*words):
        boxes = []
        user32 = SimpleNamespace(MessageBoxW=lambda owner, text, title, icon: boxes.append(text))
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
            patch.setattr(ctypes, "windll", SimpleNamespace(user32=user32), raising=False)
            pythonw = {"platform": "win32", "stdout": None, "stderr": None, "argv": ["trialtool", *words]}
            for name, value in pythonw.items():
                patch.setattr(sys, name, value)
            runpy.run_module("trialtool", run_name="__main__")
        return stop.value.code, boxes

    import trialtool.cli
    import trialtool.commands.gui
    import trialtool.plan  # noqa: F401  (their libraries must see the real platform)

    monkeypatch.setattr("trialtool.cli.remove_abandoned_studies", lambda: None)
    return start


@pytest.mark.parametrize(
    ("words", "broken", "shown"),
    [
        (["gui"], "trialtool.cli", "ModuleNotFoundError"),
        (["gui"], "trialtool_ui.app", "The window cannot be loaded"),
        (["gui", "--plan", "plan.toml"], "nothing", "A plan needs data"),
        (["gui", "--unknown"], "nothing", "unrecognized arguments"),
    ],
)
def test_an_early_failure_is_shown_without_a_console(under_pythonw, monkeypatch, words, broken, shown):
    monkeypatch.setitem(sys.modules, broken, None)
    status, [box] = under_pythonw(*words)
    assert status and shown in box


def test_success_shows_no_box(under_pythonw):
    assert under_pythonw("--version") == under_pythonw("--help") == (0, [])


@on_linux
@pytest.mark.parametrize(
    ("library", "package"), [("libEGL.so.1", "libegl1"), ("libxcb-cursor.so.0", "libxcb-cursor0")]
)
def test_a_missing_library_is_named_with_its_package(tmp_path, library, package):
    """An empty file that is found first cannot be loaded either. One stops Qt's import, and one its plugin."""
    (tmp_path / library).touch()
    done = trialtool("gui", LD_LIBRARY_PATH=str(tmp_path), QT_QPA_PLATFORM="xcb", DISPLAY="")
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert re.search(f"sudo apt install .*{package}", done.stderr)
