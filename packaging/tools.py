"""What the build and its tests share: folders, running commands, and the pinned tools."""

import hashlib
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
PINS = HERE / "pins"
WORK = Path(os.environ.get("TRIALTOOL_BUILD") or ROOT / "build").resolve()
DIST = WORK / "dist"
HOST = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")


def run(*command: str | Path, cwd: Path | None = None) -> str:
    """The command's standard output. A failure ends the program."""
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(
            f"{done.stdout[-3000:]}\nFailed with status {done.returncode}: {' '.join(map(str, command))}"
        )
    return done.stdout


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def is_current(folder: Path, *inputs: Path) -> bool:
    stamp = folder.with_suffix(".stamp")
    if folder.is_dir() and stamp.exists() and stamp.read_text() == "".join(map(sha256, inputs)):
        return True
    stamp.unlink(missing_ok=True)
    return False


def mark_current(folder: Path, *inputs: Path) -> None:
    folder.with_suffix(".stamp").write_text("".join(map(sha256, inputs)))


def need(packages: dict[str, str]) -> None:
    """Each key is a program, with its Debian packages. As root, what is missing is installed."""
    missing = {name: names for name, names in packages.items() if not shutil.which(name)}
    if not missing:
        return
    install = ["apt-get", "install", "-y", "--no-install-recommends", *" ".join(missing.values()).split()]
    if not shutil.which("apt-get") or os.geteuid():
        sys.exit(f"Put {', '.join(missing)} on the PATH. On Debian: sudo {' '.join(install)}")
    run("apt-get", "update")
    run("env", "DEBIAN_FRONTEND=noninteractive", *install)


def micromamba(*arguments: str | Path) -> str:
    if not shutil.which("micromamba"):
        sys.exit("Put micromamba on the PATH: it fetches the Python that the installers carry.")
    channel = "--override-channels", "--channel", "conda-forge"
    return run("micromamba", *arguments, "--yes", "--quiet", "--root-prefix", WORK / "conda", *channel)


@cache
def tools_python() -> Path:
    """An environment with the tools in pins/tools.txt."""
    folder, pins = WORK / "tools", PINS / "tools.txt"
    python = folder / ("Scripts/python.exe" if HOST == "windows" else "bin/python")
    if not is_current(folder, pins):
        run(sys.executable, "-m", "venv", "--clear", folder)
        run(python, "-m", "pip", "install", "--quiet", "--require-hashes", "--requirement", pins)
        mark_current(folder, pins)
    return python


def uv(*arguments: str | Path) -> str:
    return run(tools_python(), "-m", "uv", "--quiet", "--cache-dir", WORK / "uv", *arguments)
