"""Build the installers of the latest commit into build/dist, or $TRIALTOOL_BUILD/dist."""

import io
import os
import shutil
import sys
import tomllib
import zipfile
from argparse import ArgumentParser
from pathlib import Path

import formats
from runtime import TARGETS, compile_bytecode, dependencies_line, host_python, runtime
from tools import DIST, HERE, PINS, ROOT, WORK, emptied, run, sha256, tools_python

LARGEST_MEGABYTES = 300
# The code run is pure Python, so the host's interpreter can take it from any target's packages.
_WRITE_EXTRAS = """
import sys
from pathlib import Path
site, tree = sys.argv[1], Path(sys.argv[2])
sys.path.insert(0, site)
sys.modules["numpy"] = None  # openpyxl takes it if it can
from trialtool.cli import main
from trialtool.support.installation import notices
(tree / "THIRD-PARTY-NOTICES.txt").write_text(notices(tree / "runtime"), encoding="utf-8")
sys.exit(main(["example", str(tree / "examples")]))
"""
_FIND_LAUNCHER = "import distlib; print(distlib.__path__[0], end='/t64.exe')"


def committed_source() -> Path:
    archive = WORK / "source.zip"
    source = emptied(WORK / "source")
    run("git", "archive", "--output", archive, "HEAD", cwd=ROOT)
    shutil.unpack_archive(archive, source)
    return source


def assemble(name: str, source: Path) -> Path:
    """The folder that every installer for this system carries."""
    tree = emptied(WORK / f"tree-{name}") / "trialtool"
    site = formats.link_tree(runtime(name), tree / "runtime") / TARGETS[name].site
    run(tools_python(), "-m", "hatchling", "build", "--target", "wheel", cwd=source)
    [wheel] = source.glob("dist/*.whl")
    shutil.unpack_archive(wheel, site, "zip")
    compile_bytecode(*(path.parent for path in site.glob("trialtool*/__init__.py")))

    shutil.copytree(HERE / "licences", tree / "runtime/licences", dirs_exist_ok=True)
    (tree / "runtime/commit.txt").write_text(run("git", "rev-parse", "HEAD", cwd=ROOT))
    resources = site / "trialtool_resources"
    shutil.copytree(resources / "docs", tree / "help")
    run(host_python(), "-IB", "-c", _WRITE_EXTRAS, site, tree)
    shutil.copy(resources / "icons/trialtool.svg" if name == "linux" else HERE / "trialtool.ico", tree)
    if name == "windows":
        (emptied(tree / "bin") / "trialtool.exe").write_bytes(_windows_command())
        shutil.copy(HERE / "windows/user_path.py", tree / "runtime")
    else:
        shutil.copy(HERE / "launcher.sh", emptied(tree / "bin") / "trialtool")

    files = sorted(path for path in tree.rglob("*") if path.is_file() and not path.is_symlink())
    for path in files:
        path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
    write_checksums(tree, files)
    return tree


def _windows_command() -> bytes:
    """The launcher that pip uses, here with a path relative to itself."""
    script = io.BytesIO()
    with zipfile.ZipFile(script, "w") as archive:
        archive.writestr("__main__.py", "from trialtool.cli import main\nraise SystemExit(main())\n")
    launcher = Path(run(tools_python(), "-c", _FIND_LAUNCHER)).read_bytes()
    return launcher + rb"#!<launcher_dir>\..\runtime\python.exe -I -X utf8" + b"\r\n" + script.getvalue()


def write_checksums(folder: Path, files: list[Path]) -> None:
    lines = [f"{sha256(path)}  {path.relative_to(folder).as_posix()}\n" for path in files]
    (folder / "SHA256SUMS").write_bytes("".join(lines).encode())


def build(name: str) -> list[Path]:
    source = committed_source()
    project = tomllib.loads((source / "pyproject.toml").read_text())["project"]
    if not (PINS / "wheels.txt").read_text().startswith(dependencies_line(project)):
        sys.exit("The dependencies have changed since they were pinned. Run: python3 packaging/pin.py")
    tree, version = assemble(name, source), project["version"]
    DIST.mkdir(exist_ok=True)
    for earlier in DIST.glob(f"trialtool-*-{name}-*"):
        earlier.unlink()
    stem = DIST / f"trialtool-{version}-{name}"
    if name == "windows":
        formats.nsis(tree, version, Path(f"{stem}-x64-setup.exe"))
    elif name == "macos":
        formats.disk_image(tree, version, Path(f"{stem}-arm64.dmg"))
    else:
        formats.deb(tree, version, Path(f"{stem}-amd64.deb"))
        formats.archive(tree, Path(f"{stem}-amd64.tar.gz"))
    write_checksums(DIST, sorted(DIST.glob("trialtool-*")))
    return sorted(DIST.glob(f"{stem.name}-*"))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="+", choices=TARGETS, help="Linux can build for Windows too")
    os.umask(0o022)
    for system in parser.parse_args().systems:
        for installer in build(system):
            megabytes = installer.stat().st_size / 1e6
            print(f"{installer}: {megabytes:.0f} MB", flush=True)
            if megabytes >= LARGEST_MEGABYTES:
                sys.exit(f"An installer must be under {LARGEST_MEGABYTES} MB.")
