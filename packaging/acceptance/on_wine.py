"""The Windows installer, under wine. What wine 8 lacks is made up for here, never in the product."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tools import ROOT, WORK, emptied, need, run

from acceptance.installed import PROJECT, Installed, built, check, wait_for_window

_PREFIX = WORK / "wine"
_PROFILE = _PREFIX / "drive_c/users/Zoë Müller"
_SHORTCUT = _PROFILE / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/trialtool.lnk"
_REGISTRATION = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\trialtool"
_LONG_PATH = ";".join(rf"%USERPROFILE%\tool {number}" for number in range(80))  # past NSIS's limit
# QApplication aborts on UISettings unless it leaves the desktop's settings alone.
_SITE_CUSTOMISATION = """
import sys
if sys.executable.endswith("pythonw.exe"):
    from PySide6.QtWidgets import QApplication
    QApplication.setDesktopSettingsAware(False)
"""
_OVERRIDES = "mscoree,mshtml=;winedbg.exe,winemenubuilder.exe=d"


def _environment() -> list[str]:
    variables = {
        "WINEPREFIX": _PREFIX,
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": _OVERRIDES,
        "USER": _PROFILE.name,
        "HOME": _PREFIX,
        "DISPLAY": os.environ["DISPLAY"],
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
    }
    return ["env", "-i", *(f"{key}={value}" for key, value in variables.items())]


def _quietly(*command: str) -> None:
    subprocess.run([*_environment(), *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _shut_down() -> None:
    """This prefix's programs, and no others."""
    _quietly("wineserver", "-k")
    _quietly("wineserver", "-w")


def _restart() -> None:
    """As logging in again would, so that programs see the new PATH."""
    _shut_down()
    _quietly("wineserver", "-p")
    _quietly("wine", "winecfg", "-v", "win10")


class _UnderWine(Installed):
    @contextmanager
    def cut_off(self) -> Iterator[Installed]:
        """wine's server makes the connections, so it must start afresh in there."""
        _shut_down()
        with super().cut_off() as offline:
            yield offline
        _restart()

    def install(self, setup: Path) -> None:
        self.run(str(setup), "/S")
        (self.folder / "runtime/Lib/site-packages/sitecustomize.py").write_text(_SITE_CUSTOMISATION)

    def seen(self, path: Path) -> str:
        if path.is_relative_to(_PREFIX):
            return "\\".join(("C:", *path.relative_to(_PREFIX / "drive_c").parts))
        return "\\".join(("Z:", *path.parts[1:]))

    def registry(self, key: str, name: str) -> str:
        return self.run("reg", "query", key, "/v", name).strip().split("    ")[-1]


def _add_random_numbers_library() -> None:
    """pydantic needs a function that Windows 10 has. This library forwards it to its older twin."""
    need({"x86_64-w64-mingw32-ld": "binutils-mingw-w64-x86-64"})
    exports, library = _PREFIX / "exports.def", _PREFIX / "drive_c/windows/system32/bcryptprimitives.dll"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    run("x86_64-w64-mingw32-ld", "--shared", "--entry=0", exports, "-o", library)


def windows(reference: dict[str, Any], earlier: Path | None) -> None:
    need({"wine": "wine wine64"})
    setup = built("setup.exe")
    emptied(_PREFIX)
    folder, local = _PROFILE / "AppData/Local/Programs/trialtool", _PROFILE / "AppData/Local/trialtool"
    # numpy needs functions that wine's own C library lacks.
    become = [*_environment(), f"WINEDLLOVERRIDES={_OVERRIDES};ucrtbase=n,b", "wine"]
    python, command = str(folder / "runtime/pythonw.exe"), str(folder / "bin/trialtool.exe")
    app = _UnderWine("wine", folder, _PROFILE / "Trials", local / "Cache/kernels", become, command, python)
    try:
        _restart()
        _add_random_numbers_library()
        emptied(app.documents)
        app.install(setup)
        _restart()
        _use(app, setup, reference)
        _check_windows_habits(app)
        # Only now, since wine's own cmd finds nothing on so long a PATH.
        path = f"{_LONG_PATH};{app.seen(folder / 'bin')}"
        app.run("reg", "add", r"HKCU\Environment", "/v", "Path", "/t", "REG_EXPAND_SZ", "/d", path, "/f")
        _remove(app)
        if earlier:
            app.check_upgrade(built("setup.exe", earlier), setup, app.install)
            kept, _, added = app.registry(r"HKCU\Environment", "Path").rpartition(";")
            is_whole = kept == _LONG_PATH and added.endswith(r"\trialtool\bin")  # reg garbles the accents
            check(is_whole, "a long PATH is kept whole, with one entry for trialtool")
            _remove(app)
    finally:
        _shut_down()


def _use(app: _UnderWine, setup: Path, reference: dict[str, Any]) -> None:
    app.check_contents()
    check(app.version() == app.registry(_REGISTRATION, "DisplayVersion"), "it is listed for this user")
    check(app.version() in app.run("cmd", "/c", "trialtool", "--version"), "the command is on the PATH")
    shortcut = _SHORTCUT.read_bytes().replace(b"\0", b"")
    check(
        b"pythonw.exe" in shortcut and b"trialtool.ico" in shortcut,
        "the Start menu has an icon, and no console",
    )
    app.check_work(reference)
    with app.window("^trialtool$", "start", "/wait", app.seen(_SHORTCUT)):
        app.run(str(setup), "/S", status=3)
        check(_SHORTCUT.exists(), "the installer refuses to replace a running trialtool")
    for key in (".trialtool", "trialtool.Project"):  # wine 8 reads only the machine's associations
        app.run("reg", "copy", rf"HKCU\Software\Classes\{key}", rf"HKLM\Software\Classes\{key}", "/s", "/f")
    with app.window(". - trialtool", "start", "/wait", app.seen(app.documents / PROJECT)):
        app.screenshot()


def _check_windows_habits(app: _UnderWine) -> None:
    with app.start(
        "start", "/wait", app.seen(Path(app.python)), "-m", "trialtool", "gui", "--plan", "x"
    ) as process:
        box = wait_for_window("trialtool cannot start")
        run("xdotool", "windowfocus", "--sync", box, "sleep", "1", "key", "Return")
        check(process.wait(timeout=90) == 2, "with no console, a failure to start is shown in a box")

    checkout = emptied(app.documents / "checkout")
    shutil.copy(ROOT / "run.cmd", checkout)
    (emptied(checkout / "scripts") / "run.py").write_text("import sys; print(sys.argv[1:]); sys.exit(7)")
    batch = rf"set PATH={app.seen(app.folder / 'runtime')};%PATH%&& cd checkout&& run.cmd check data(1).xlsx"
    check(
        "['check', 'data(1).xlsx']" in app.run("cmd", "/c", batch, status=7), "run.cmd passes on data(1).xlsx"
    )


def _remove(app: _UnderWine) -> None:
    beside = app.folder / "examples/my report.xlsx"
    beside.write_text("The user saved this among the program's files.")
    files = app.users_files()
    # Run from a copy with _?=, the uninstaller can be waited for.
    copy = Path(shutil.copy(app.folder / "uninstall.exe", WORK))
    app.run("cmd", "/c", app.seen(copy), "/S", *f"_?={app.seen(app.folder)}".split())
    left = [path for path in app.folder.rglob("*") if path.is_file()]
    check(left == [beside] and not _SHORTCUT.exists(), "uninstalling leaves nothing of the program")
    check(app.users_files() == files, "and all of the user's files")
    for key in (
        _REGISTRATION,
        r"HKCU\Software\Classes\.trialtool",
        r"HKCU\Software\Classes\trialtool.Project",
    ):
        app.run("reg", "query", key, status=1)
    check(
        app.registry(r"HKCU\Environment", "Path") == _LONG_PATH, "the registry and the PATH are as they were"
    )
