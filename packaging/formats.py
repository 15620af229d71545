"""Packing an assembled folder as each kind of installer."""

import os
import plistlib
import shlex
import shutil
from pathlib import Path
from string import Template

from tools import HERE, HOST, WORK, emptied, need, run


def link_tree(source: Path, destination: Path) -> Path:
    """A copy that takes no time or space. Its files must be replaced, never edited."""
    return shutil.copytree(source, destination, symlinks=True, copy_function=os.link)


def nsis(tree: Path, version: str, output: Path) -> None:
    need({"makensis": "nsis"})
    removals = WORK / "removals.nsh"
    shipped = [path.relative_to(tree) for path in sorted(tree.rglob("*"), reverse=True)]
    removals.write_text(
        "".join(
            ("RMDir" if (tree / path).is_dir() else "Delete") + ' "$INSTDIR\\' + "\\".join(path.parts) + '"\n'
            for path in shipped
            if path.parts[0] != "runtime"
        )
    )
    defines = {
        # NSIS for Windows has 32-bit stubs alone, and a 64-bit wine cannot run those.
        "TARGET": "x86-unicode" if HOST == "windows" else "amd64-unicode",
        "VERSION": version,
        "TREE": tree,
        "KILOBYTES": _kilobytes(tree),
        "REMOVALS": removals,
        "OUTPUT": output,
        "SIGN": os.environ.get("TRIALTOOL_SIGN"),
    }
    options = [f"-D{name}={value}" for name, value in defines.items() if value]
    run("makensis", "-V2", *options, HERE / "windows/installer.nsi")


def deb(tree: Path, version: str, output: Path) -> None:
    need({"dpkg-deb": "dpkg"})
    root = emptied(WORK / "deb")
    link_tree(tree, root / "opt/trialtool")
    for source, place in {
        HERE / "linux/trialtool.desktop": "applications/trialtool.desktop",
        HERE / "linux/trialtool.xml": "mime/packages/trialtool.xml",
        tree / "trialtool.svg": "icons/hicolor/scalable/apps/trialtool.svg",
        tree / "THIRD-PARTY-NOTICES.txt": "doc/trialtool/copyright",
    }.items():
        shutil.copyfile(source, emptied((root / "usr/share" / place).parent) / Path(place).name)
    (emptied(root / "usr/bin") / "trialtool").symlink_to("/opt/trialtool/bin/trialtool")
    control = Template((HERE / "linux/control").read_text())
    (emptied(root / "DEBIAN") / "control").write_text(
        control.substitute(version=version, kilobytes=_kilobytes(tree))
    )
    for script in ("postinst", "prerm"):
        shutil.copyfile(HERE / "linux" / script, root / "DEBIAN" / script).chmod(0o755)
    run("dpkg-deb", "--root-owner-group", "-Zxz", "-z1", "--build", root, output)


def archive(tree: Path, output: Path) -> None:
    run("tar", "--owner=0", "--group=0", "-czf", output, "-C", tree.parent, tree.name)


def app_bundle(tree: Path, version: str, bundle: Path) -> None:
    contents = bundle / "Contents"
    shutil.copytree(tree, contents / "Resources", symlinks=True)
    run("cc", "-O2", HERE / "macos/launcher.c", "-o", emptied(contents / "MacOS") / "trialtool")
    information = {
        "CFBundleExecutable": "trialtool",
        "CFBundleIconFile": "trialtool.icns",
        "CFBundleIdentifier": "trialtool.app",
        "CFBundleName": "trialtool",
        "CFBundlePackageType": "APPL",
        "CFBundleShortVersionString": version,
    }
    (contents / "Info.plist").write_bytes(plistlib.dumps(information))


def disk_image(tree: Path, version: str, output: Path) -> None:
    image = emptied(WORK / "image")
    bundle = image / "trialtool.app"
    os.environ.setdefault(
        "MACOSX_DEPLOYMENT_TARGET", "13.0"
    )  # or the launcher would need the builder's macOS
    app_bundle(tree, version, bundle)
    icon = bundle / "Contents/Resources/trialtool.icns"
    run("sips", "-s", "format", "icns", tree / "trialtool.ico", "--out", icon)
    (image / "Applications").symlink_to("/Applications")
    if sign := os.environ.get("TRIALTOOL_SIGN"):
        run(*shlex.split(sign), bundle)
    run("hdiutil", "create", "-ov", "-volname", "trialtool", "-format", "ULMO", "-srcfolder", image, output)


def _kilobytes(tree: Path) -> int:
    return sum(path.lstat().st_size for path in tree.rglob("*")) // 1024
