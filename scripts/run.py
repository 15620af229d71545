"""Set up .venv and Qt's system libraries where they are missing, then start trialtool or its tests."""

import hashlib
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EXAMPLE = ROOT / "resources/trialtool_resources/simulated-example"


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, stdout=sys.stderr, check=False).returncode == 0


def apt_install(packages: list[str], purpose: str) -> None:
    """Install them if that needs no password; otherwise stop with the command that does."""
    command = f"apt-get update -qq && apt-get install -y -qq --no-install-recommends {' '.join(packages)}"
    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    possible = shutil.which("apt-get") and (not as_root or shutil.which("sudo"))
    if not (possible and succeeds(*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "sh", "-c", command)):
        sys.exit(f"{purpose} On Debian or Ubuntu, run this and try again:\n\n    sudo sh -c '{command}'\n")


def make_paths_relative(venv: Path) -> None:
    """The checkout's path is written as UTF-8, but Python may read it in Windows's code page, and garble accents."""
    for site in ("Lib/site-packages", "lib/python*/site-packages"):
        for listing in venv.glob(f"{site}/*trialtool*.pth"):
            folders = [listing.parent / line for line in listing.read_text("utf-8").splitlines()]
            lines = [f"{os.path.relpath(folder, listing.parent)}\n" for folder in folders]
            listing.write_text("".join(lines), "utf-8")


def set_up_python(extras: str) -> None:
    stamp = VENV / f"installed{extras}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing trialtool's dependencies into .venv ...", file=sys.stderr)
    if not (PYTHON.exists() and succeeds(PYTHON, "-c", "import pip")):
        create = sys.executable, "-m", "venv", "--clear", VENV
        if not succeeds(*create) and sys.platform == "linux":
            apt_install([f"python3.{sys.version_info.minor}-venv"], "Python's venv module is missing.")
            succeeds(*create)
    if not succeeds(PYTHON, "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}"):
        sys.exit("The installation failed: see pip's message above.")
    make_paths_relative(VENV)
    stamp.write_text(wanted)


def set_up_qt() -> None:
    missing_packages = runpy.run_path(str(ROOT / "trialtool/support/qt_libraries.py"))["missing_packages"]
    if missing := missing_packages():
        apt_install([*missing, "fonts-dejavu-core"], "Qt needs some system libraries.")


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("trialtool needs Python 3.11 or later.")
    if words[:1] == ["test"]:
        set_up_python("[test]")
        set_up_qt()
        return subprocess.call([PYTHON, "-m", "pytest", *words[1:]], cwd=ROOT)
    set_up_python("")
    if not words:
        words = ["gui", "--example"]
        if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            print("No display: analysing the simulated example into example-report.xlsx.", file=sys.stderr)
            words = ["analyse", f"{EXAMPLE}.xlsx", "--plan", f"{EXAMPLE}.toml"]
            words += ["--report", "example-report.xlsx", "--named"]  # simulated arms need no key
    if words[0] == "gui":
        set_up_qt()
    return subprocess.call([PYTHON, "-m", "trialtool", *words])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
