"""The Windows installer, under wine. What wine 8 lacks is made up for here, never in the product."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

import formats
from tools import WORK, emptied, need, run

from acceptance.installed import LATER_VERSION, Installed, built, check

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


class _UnderWine(Installed):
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


def windows(reference: dict[str, Any]) -> None:
    need({"wine": "wine wine64"})
    setup = built("setup.exe")
    emptied(_PREFIX)
    overrides = "mscoree,mshtml=;winedbg.exe,winemenubuilder.exe=d"
    variables = {
        "WINEPREFIX": _PREFIX,
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": overrides,
        "USER": _PROFILE.name,
    }
    variables |= {
        "HOME": _PREFIX,
        "DISPLAY": os.environ["DISPLAY"],
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
    }
    environment = ["env", "-i", *(f"{key}={value}" for key, value in variables.items())]
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": False}
    folder, local = _PROFILE / "AppData/Local/Programs/trialtool", _PROFILE / "AppData/Local/trialtool"
    # numpy needs functions that wine's own C library lacks.
    become = [*environment, f"WINEDLLOVERRIDES={overrides};ucrtbase=n,b", "wine"]
    python, command = str(folder / "runtime/pythonw.exe"), str(folder / "bin/trialtool.exe")
    app = _UnderWine("wine", folder, _PROFILE / "Trials", local / "Cache/kernels", become, command, python)

    def restart() -> None:
        """As logging in again would, so that programs see the new PATH."""
        subprocess.run([*environment, "wineserver", "-k"], **quiet)
        subprocess.run([*environment, "wineserver", "-w"], **quiet)
        subprocess.run([*environment, "wineserver", "-p"], **quiet)
        subprocess.run([*environment, "wine", "winecfg", "-v", "win10"], **quiet)

    try:
        restart()
        _add_random_numbers_library()
        emptied(app.documents)
        app.run(str(setup), "/S")
        restart()
        _use(app, setup, reference)
        _upgrade_and_remove(app, reference)
    finally:
        subprocess.run([*environment, "wineserver", "-k"], **quiet)


def _use(app: _UnderWine, setup: Path, reference: dict[str, Any]) -> None:
    app.check_contents()
    check(app.version() == app.registry(_REGISTRATION, "DisplayVersion"), "it is listed for this user")
    check(app.version() in app.run("cmd", "/c", "trialtool", "--version"), "the command is on the PATH")
    shortcut = _SHORTCUT.read_bytes().replace(b"\0", b"")
    check(
        b"pythonw.exe" in shortcut and b"trialtool.ico" in shortcut,
        "the Start menu has an icon, and no console",
    )
    (app.folder / "runtime/Lib/site-packages/sitecustomize.py").write_text(_SITE_CUSTOMISATION)
    app.check_work(reference)
    with app.window("^trialtool$", "start", "/wait", app.seen(_SHORTCUT)):
        app.run(str(setup), "/S", status=3)
        check(_SHORTCUT.exists(), "the installer refuses to replace a running trialtool")
    for key in (".trialtool", "trialtool.Project"):  # wine 8 reads only the machine's associations
        app.run("reg", "copy", rf"HKCU\Software\Classes\{key}", rf"HKLM\Software\Classes\{key}", "/s", "/f")
    with app.window(". - trialtool", "start", "/wait", app.seen(app.documents / "étude 1.trialtool")):
        app.screenshot()


def _upgrade_and_remove(app: _UnderWine, reference: dict[str, Any]) -> None:
    later = WORK / "later.exe"
    formats.nsis(app.later_version(app.version()), LATER_VERSION, later, compress=False)
    beside = app.folder / "examples/my report.xlsx"
    beside.write_text("The user saved this among the program's files.")
    longer = f"{_LONG_PATH};{app.seen(app.folder / 'bin')}"
    app.run("reg", "add", r"HKCU\Environment", "/v", "Path", "/t", "REG_EXPAND_SZ", "/d", longer, "/f")
    app.run(str(later), "/S")
    later.unlink()
    app.check_upgraded(reference)
    path = app.registry(r"HKCU\Environment", "Path")
    check(
        re.fullmatch(re.escape(_LONG_PATH) + r";[^;]*\\bin", path),
        "a long PATH is kept whole, with one entry for trialtool",
    )

    files = app.users_files()
    # Run from a copy with _?=, the uninstaller can be waited for.
    later.write_bytes((app.folder / "uninstall.exe").read_bytes())
    app.run("cmd", "/c", app.seen(later), "/S", *f"_?={app.seen(app.folder)}".split())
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
