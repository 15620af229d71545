"""The portable archive, and the Debian package for an ordinary user."""

import os
import pwd
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tools import WORK, emptied, need, run

from acceptance.installed import PROJECT, Installed, built, check, check_same

_SYSTEM_FILES = ("bin/trialtool", "share/applications/trialtool.desktop", "share/mime/packages/trialtool.xml")


def _user(name: str, folder: Path, home: Path, command: str, switch: list[str]) -> Installed:
    """With Python's variables set wrong, as they must not be read."""
    variables = {"HOME": home, "DISPLAY": os.environ["DISPLAY"], "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
    variables |= {"PYTHONHOME": "/nowhere", "PYTHONPATH": home}
    (home / "numpy.py").write_text("raise SystemExit('A stray module was imported.')")
    become = [*switch, "env", "-i", *(f"{key}={value}" for key, value in variables.items())]
    python = str(folder / "runtime/bin/python3.11")
    return Installed(name, folder, home, home / ".cache/trialtool/kernels", become, command, python)


def portable() -> dict[str, Any]:
    """Returns the results that the installers must match."""
    home = emptied(WORK / "clé USB")
    run("tar", "-xf", built(".tar.gz"), "-C", home)
    app = _user("portable", home / "trialtool", home, str(home / "trialtool/bin/trialtool"), [])
    app.check_contents()
    app.self_check()
    reference = app.write_reports() | {"study": app.simulate()}
    with app.window("^trialtool$", app.command):
        pass
    shutil.rmtree(home)
    return reference


def _apt(*words: str | Path) -> None:
    run("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "--no-install-recommends", *words)


@contextmanager
def _ordinary_user() -> Iterator[Installed]:
    with tempfile.TemporaryDirectory() as parent:
        Path(parent).chmod(0o755)
        home, nobody = emptied(Path(parent) / "Zoë Müller"), pwd.getpwnam("nobody")
        os.chown(home, nobody.pw_uid, nobody.pw_gid)
        switch = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
        yield _user("debian", Path("/opt/trialtool"), home, "trialtool", switch)


def debian(reference: dict[str, Any], earlier: Path | None) -> None:
    need({"desktop-file-validate": "desktop-file-utils"})
    if Path("/opt/trialtool").exists():
        sys.exit(
            "trialtool is installed here, and the test would remove it. Use another machine, or remove it."
        )
    package = built(".deb")
    try:
        with _ordinary_user() as app:
            _apt("install", package)
            _use(app, reference)
            _spoil_cache(app, reference)
            _remove(app)
        if earlier:
            with _ordinary_user() as app:
                app.check_upgrade(built(".deb", earlier), package, partial(_apt, "install"))
                _remove(app)
    finally:
        if Path("/opt/trialtool").exists():
            _apt("purge", "trialtool")


def _remove(app: Installed) -> None:
    files = app.users_files()
    _apt("purge", "trialtool")
    installed = app.folder, *(Path("/usr", name) for name in _SYSTEM_FILES)
    check(not any(map(os.path.lexists, installed)), "removal leaves nothing of the program")
    check(app.users_files() == files, "and all of the user's files")


def _use(app: Installed, reference: dict[str, Any]) -> None:
    app.check_contents()
    check(not app.run("find", str(app.folder), "-writable"), "the installation is read-only to the user")
    entry = Path("/usr") / _SYSTEM_FILES[1]
    check(not run("desktop-file-validate", entry), "the desktop entry is valid")
    launch = re.findall("Exec=(.*) %f", entry.read_text())[0].split()
    app.check_work(reference, first_result_limit=20)
    with app.window("^trialtool$", *launch, limit=2) as process:
        mapped = re.findall(r"/.*python.*", Path(f"/proc/{process.pid}/maps").read_text())
        check(
            mapped and all(path.startswith("/opt/trialtool/") for path in mapped), "no system Python is used"
        )
    with app.window(". - trialtool", *launch, PROJECT):
        app.screenshot()


def _spoil_cache(app: Installed, reference: dict[str, Any]) -> None:
    for path in [*app.installed_kernels, *app.users_kernels.iterdir()]:
        content = path.read_bytes()
        path.write_bytes(content[:2000] + bytes(2000) + content[4000:])
    app.users_kernels.chmod(0o555)
    check_same(app.analyse(), reference["example"], "a damaged, unwritable cache changes no number")
    app.users_kernels.chmod(0o755)
