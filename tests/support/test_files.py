"""Writing a file whole. Windows is imitated: these tests show how its documented answers are handled, and no more."""

import ctypes
import os
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier
from types import SimpleNamespace

import pytest

from trialtool import InputError
from trialtool.cli import main
from trialtool.support import files
from trialtool.support.files import ChangedElsewhere, FileVersion, replacing
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import writing

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
DAY = 24 * 3600


@pytest.fixture
def old(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    return tmp_path / "a.txt"


def save(path):
    with writing(path, OutputKind.PLAN, force=True) as stream:
        stream.write(b"new")


def aged(path, seconds):
    path.parent.mkdir(exist_ok=True)
    path.write_text("x")
    os.utime(path, (time.time() - seconds,) * 2)
    return path


@posix
def test_a_replaced_file_keeps_its_permissions_and_takes_the_present_time(old):
    aged(old, DAY).chmod(0o640)
    save(old)
    assert stat.S_IMODE(old.stat().st_mode) == 0o640 and old.stat().st_mtime > time.time() - 600


class ImitatedWindows:
    """ReplaceFileW with a backup's name, failing with each of `errors` in turn."""

    def __init__(self, monkeypatch):
        self.errors, self.calls, self.last = [], [], 0
        monkeypatch.setattr(files, "_ON_WINDOWS", True)
        monkeypatch.setattr(files, "_PATIENCE_SECONDS", 1.5)
        kernel32 = SimpleNamespace(ReplaceFileW=self.replace_file)
        monkeypatch.setattr(ctypes, "WinDLL", lambda name, use_last_error: kernel32, raising=False)
        monkeypatch.setattr(ctypes, "get_last_error", lambda: self.last, raising=False)
        monkeypatch.setattr(ctypes, "WinError", self.error, raising=False)

    @staticmethod
    def error(code):
        error = OSError(13 if code in (5, 32) else 22, f"Windows error {code}")
        error.winerror = code
        return error

    def replace_file(self, target, draft, backup, flags, *reserved):
        self.calls.append((target, flags))
        self.last = self.errors.pop(0) if self.errors else 0
        if self.last in (0, 1177):  # 1177 leaves the old file under the backup's name
            Path(target).rename(backup)
        if self.last == 0:
            Path(draft).rename(target)
        return self.last == 0


@pytest.fixture
def windows(monkeypatch):
    return ImitatedWindows(monkeypatch)


def test_windows_replaces_by_the_call_that_keeps_permissions_and_ignores_no_failure_to(windows, old):
    save(old)
    assert windows.calls == [(str(old), 0)] and old.read_text() == "new"
    save(old.with_name("fresh.txt"))
    assert len(windows.calls) == 1 and sorted(each.name for each in old.parent.iterdir()) == [
        "a.txt",
        "fresh.txt",
    ]


@pytest.mark.parametrize("code", [5, 32, 1175, 1176, 1177])
def test_windows_outlasts_a_scanner(windows, old, code):
    windows.errors = [code, code]
    save(old)
    assert old.read_text() == "new" and list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize("code", [32, 1177, 87])
def test_windows_gives_up_with_the_old_file_in_place(windows, old, code):
    windows.errors = [code] * 1000
    with pytest.raises(InputError, match="Nothing was changed"):
        save(old)
    assert old.read_text() == "old" and list(old.parent.iterdir()) == [old]


def test_windows_waits_for_a_file_that_cannot_even_be_opened(windows, old, monkeypatch):
    real, refusals = Path.open, {"rb": 2, "r+b": 2}

    def held(path, mode="r", *args, **kwargs):
        if path == old and refusals.get(mode):
            refusals[mode] -= 1
            raise PermissionError(13, "Permission denied")
        return real(path, mode, *args, **kwargs)

    monkeypatch.setattr(Path, "open", held)
    save(old)
    assert old.read_text() == "new" and not any(refusals.values())


def test_of_writers_that_read_the_same_version_only_one_wins(old):
    version, together = FileVersion.of(old), Barrier(4)

    def update(text):
        try:
            with replacing(old, version) as stream:
                stream.write(text.encode())
                together.wait()
        except ChangedElsewhere:
            return None
        return text

    with ThreadPoolExecutor(4) as pool:
        assert [text for text in pool.map(update, "abcd") if text] == [old.read_text()]
    assert list(old.parent.iterdir()) == [old]


def test_what_a_killed_write_left_is_cleared_by_a_later_one(old):
    aged(old.with_name(".trialtool-1.part"), 2 * DAY)
    aged(old.with_name(".a.txt.lock"), 600)
    kept = {aged(old.with_name(".trialtool-2.part"), 60), aged(old.with_name(".download.part"), 2 * DAY)}
    with replacing(old, FileVersion.of(old)) as stream:
        stream.write(b"new")
    assert set(old.parent.iterdir()) == {old, *kept}


def test_any_command_purges_abandoned_studies(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIALTOOL_CACHE", str(tmp_path))
    aged(tmp_path / "studies" / "abandoned.jsonl", 8 * DAY)
    recent = aged(tmp_path / "studies" / "paused.jsonl", 6 * DAY)
    assert main(["example", str(tmp_path / "example")]) == 0
    assert list(recent.parent.iterdir()) == [recent]


def python(script, folder, **options):
    temporary = folder / "temporary"
    temporary.mkdir()
    settings = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary))
    command = [sys.executable, "-B", "-c", script]
    return subprocess.run(command, cwd=folder, env=settings, stderr=subprocess.PIPE, text=True, **options)


def test_a_write_that_is_killed_midway_leaves_its_draft_only_beside_its_place(tmp_path):
    script = """
import os
from trialtool.support.files import replacing
with replacing("done.csv") as stream:
    stream.write(b"Zapamab is ahead.")
    stream.flush()
    os._exit(9)
"""
    assert python(script, tmp_path).returncode == 9
    assert [path.parent for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path]


def test_a_killed_export_leaves_nothing_in_the_temporary_folder_or_its_own(tmp_path):
    script = """
import os
from openpyxl.worksheet._writer import WorksheetWriter
from trialtool.report.content import Section
from trialtool.report.document import Heading
from trialtool.report.render.workbook import write_workbook
WorksheetWriter.write_tail = lambda self: os._exit(9)
write_workbook("closed.xlsx", [Section("Effect", "Zapamab is ahead.")], Heading("Trial"))
"""
    assert python(script, tmp_path).returncode == 9
    assert list(tmp_path.rglob("*")) == [tmp_path / "temporary"]


@posix
@pytest.mark.parametrize("options", ["--queries q.xlsx", "--json c.json", "--json -", ""])
def test_a_full_disk_is_one_plain_message(tmp_path, options):
    """A limit on the size of files stands for the full disk. Standard output is a file on it too."""
    script = f"""
import resource, sys
from trialtool.cli import main
from trialtool_resources import EXAMPLE_TRIAL
resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
sys.exit(main(["check", str(EXAMPLE_TRIAL), *{options.split()}]))
"""
    with (tmp_path / "printed").open("w") as printed:
        ended = python(script, tmp_path, stdout=printed)
    (message,) = ended.stderr.splitlines()
    assert ended.returncode == 2 and message.startswith("trialtool: Cannot write")
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["printed", "temporary"]
