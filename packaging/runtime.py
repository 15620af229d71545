"""The private Python that an installer carries, with trialtool's dependencies in it."""

import json
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools import HERE, HOST, PINS, WORK, emptied, is_current, mark_current, micromamba, run, tools_python, uv

PYTHON = "3.11"


@dataclass(frozen=True)
class Target:
    conda: str
    wheels: str
    python: str = f"bin/python{PYTHON}"
    library: str = f"lib/python{PYTHON}"
    libraries: tuple[str, ...] = ()  # that Qt needs, and many desktops lack

    @property
    def site(self) -> str:
        return f"{self.library}/site-packages"


TARGETS = {
    "linux": Target(
        "linux-64", "x86_64-manylinux_2_28", libraries=("xcb-util-cursor", "xcb-util-keysyms", "xcb-util-wm")
    ),
    "windows": Target("win-64", "x86_64-pc-windows-msvc", "python.exe", "Lib"),
    "macos": Target("osx-arm64", "aarch64-apple-darwin"),
}


def dependencies_line(project: dict[str, Any]) -> str:
    """The first line of pins/wheels.txt, by which a build knows that the pins are up to date."""
    return f"# Pinned by packaging/pin.py for: {', '.join(sorted(project['dependencies']))}\n"


def interpreter(name: str) -> Path:
    """conda-forge's Python as it comes, checked against its hashes."""
    folder, pins = WORK / f"python-{name}", PINS / "python.json"
    if not is_current(folder, pins):
        hashes = json.loads(pins.read_text())[name]
        shutil.rmtree(folder, ignore_errors=True)
        micromamba(
            "create", "--no-deps", "--no-pyc", "--prefix", folder, "--platform", TARGETS[name].conda, *hashes
        )
        if sorted(package["sha256"] for package in _conda_packages(folder)) != sorted(hashes.values()):
            sys.exit(f"The packages in {folder} do not have the hashes in {pins}.")
        mark_current(folder, pins)
    return folder


def host_python() -> Path:
    """The pinned version, whose bytecode suits every target."""
    return interpreter(HOST) / TARGETS[HOST].python


def compile_bytecode(*folders: Path) -> None:
    """An installation may be read-only, and installers do not keep the times that bytecode is checked by."""
    run(host_python(), "-I", "-m", "compileall", "-qf", "--invalidation-mode", "unchecked-hash", *folders)


def runtime(name: str) -> Path:
    """Kept between builds, until the pins or this recipe change."""
    folder, target = WORK / f"runtime-{name}", TARGETS[name]
    inputs = PINS / "python.json", PINS / "wheels.txt", HERE / "unused.txt", Path(__file__)
    if is_current(folder, *inputs):
        return folder
    source = interpreter(name)
    shutil.copytree(source, emptied(folder), symlinks=True, dirs_exist_ok=True)
    uv(
        *("pip", "install", "--require-hashes", "--only-binary=:all:", "--requirement", PINS / "wheels.txt"),
        *("--python", tools_python(), "--python-version", PYTHON, "--python-platform", target.wheels),
        *("--link-mode", "copy", "--target", folder / target.site),
    )
    for package in _conda_packages(source):
        if package["name"] != "pip":  # micromamba insists on it, and it is pruned
            licences = Path(package["extracted_package_dir"]) / "info/licenses"
            shutil.copytree(licences, folder / "licences" / f"{package['name']} {package['version']}")
    if name == "windows":
        if HOST == "linux":
            shutil.rmtree(folder / "lib")  # pip, put where Linux has it; Windows would take it for Lib
        for library in folder.glob("Library/bin/*.dll"):
            library.replace(folder / library.name)
        # This file also makes Python ignore the registry and PYTHON* variables.
        paths = "Lib\nDLLs\nLib/site-packages\nimport site\n"
        (folder / f"python{PYTHON.replace('.', '')}._pth").write_text(paths)
    for library in folder.glob("lib/libxcb-*.so.?"):
        shutil.copy(library, folder / target.site / "PySide6/Qt/lib")
    _prune(folder, target)
    compile_bytecode(folder / target.library)
    mark_current(folder, *inputs)
    return folder


def _conda_packages(folder: Path) -> list[dict[str, Any]]:
    return [json.loads(path.read_text("utf-8")) for path in sorted(folder.glob("conda-meta/*.json"))]


def _prune(folder: Path, target: Target) -> None:
    lines = (HERE / "unused.txt").read_text().splitlines()
    patterns = " ".join(line for line in lines if not line.startswith("#")).split()

    def matching(patterns: Iterable[str]) -> set[Path]:
        places = {"library": target.library, "site": target.site}
        return {path for pattern in patterns for path in folder.glob(pattern.format(**places))}

    unused = matching(pattern for pattern in patterns if pattern[0] != "!")
    kept = matching(pattern[1:] for pattern in patterns if pattern[0] == "!")
    for path in sorted(unused - kept - {folder / target.python}, reverse=True):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
