"""Pin and hash everything that goes into the installers. Run it after changing pyproject.toml's dependencies."""

import json
import tomllib
from argparse import ArgumentParser
from pathlib import Path

from runtime import PYTHON, TARGETS, dependencies_line
from tools import PINS, ROOT, WORK, emptied, micromamba, uv

_TOOLS = ["distlib", "hatchling", "uv"]
# Later versions need system libraries that wine 8 lacks, so the Windows installer could not be tested.
_QT = "PySide6-Essentials==6.9.3"
# What conda-forge installs beside Python, and trialtool never loads.
_UNUSED = {
    *("_openmp_mutex", "ca-certificates", "icu", "ld_impl_linux-64", "libgomp", "libnsl", "libsqlite"),
    *("libxcb", "libxcrypt", "ncurses", "packaging", "pthread-stubs", "readline", "setuptools", "tk"),
    *("tzdata", "vc", "vcomp14", "wheel", "xorg-libxau", "xorg-libxdmcp", "zstd", "libstdcxx", "libgcc"),
    *("libgcc-ng", "libstdcxx-ng"),
}


def pin_wheels(requirements: list[str], output: Path, upgrade: bool, header: str = "") -> None:
    wanted = emptied(WORK / "pinning") / "requirements.in"
    wanted.write_text("\n".join(requirements))
    options = ["--universal", "--generate-hashes", "--no-header", "--no-annotate", "--only-binary=:all:"]
    if upgrade:
        options.append("--upgrade")
    uv("pip", "compile", wanted, *options, "--python-version", PYTHON, "-o", output)
    output.write_text(header + output.read_text())


def pin_python() -> None:
    pins = {}
    for name, target in TARGETS.items():
        options = "--dry-run", "--json", "--prefix", WORK / "pinning/python", "--platform", target.conda
        solution = json.loads(micromamba("create", *options, f"python={PYTHON}", *target.libraries))
        pins[name] = {
            f"{package['name']}={package['version']}={package['build']}": package["sha256"]
            for package in solution["actions"]["LINK"]
            if package["name"] not in _UNUSED
        }
    (PINS / "python.json").write_text(json.dumps(pins, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--upgrade", action="store_true", help="move every pin, and Python's, to the newest")
    upgrade = parser.parse_args().upgrade
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pin_wheels(_TOOLS, PINS / "tools.txt", upgrade)
    pin_wheels([*project["dependencies"], _QT], PINS / "wheels.txt", upgrade, dependencies_line(project))
    if upgrade:
        pin_python()
