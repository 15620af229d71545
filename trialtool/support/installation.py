"""What this installation is made of: versions, and the licences of what it carries."""

import platform
import re
import sys
from contextlib import suppress
from importlib.metadata import Distribution, PackageNotFoundError, distribution, version
from pathlib import Path

_LICENCE_FILE = re.compile(r"\.dist-info/.*(licen[cs]e|copying|notice)", re.IGNORECASE)


def libraries() -> list[Distribution]:
    """Everything installed that trialtool needs, directly or not, by name."""
    found: dict[str, Distribution] = {}
    waiting = [distribution("trialtool")]
    while waiting:
        for requirement in waiting.pop().requires or ():
            with suppress(PackageNotFoundError):  # it is for another system
                library = distribution(re.split(r"[^\w.-]", requirement)[0])
                if not re.search(r"\bextra\s*==", requirement) and library.name not in found:
                    found[library.name] = library
                    waiting.append(library)
    return [found[name] for name in sorted(found, key=str.casefold)]


def _own_version(python_folder: Path) -> str:
    """An installer records the commit that it was built from."""
    record = python_folder / "commit.txt"
    commit = f" (commit {record.read_text('utf-8').strip()})" if record.exists() else ""
    return version("trialtool") + commit


def versions() -> dict[str, str]:
    """Nothing here names the user or the computer."""
    return {
        "trialtool": _own_version(Path(sys.prefix)),
        "Platform": platform.platform(),
        "Processor": platform.machine(),
        "Python": platform.python_version(),
    } | {library.name: library.version for library in libraries()}


def notices(python_folder: Path = Path(sys.prefix)) -> str:
    """An installer puts the licences of Python, its libraries and Qt in `python_folder`/licences."""
    texts: dict[str, list[Path]] = {}
    for library in libraries():
        fields = library.metadata.json
        licence = str(fields.get("license_expression") or fields.get("license", "")).partition("\n")[0]
        title = f"{library.name} {library.version}" + (f" ({licence})" if 0 < len(licence) < 70 else "")
        texts[title] = [
            Path(file.locate()) for file in library.files or () if _LICENCE_FILE.search(str(file))
        ]
    for folder in sorted(python_folder.glob("licences/*")):
        texts[folder.name] = [path for path in sorted(folder.rglob("*"), reverse=True) if path.is_file()]
    opening = (
        f"trialtool {_own_version(python_folder)} is built on this software, each part under its own licence:"
    )
    parts = [opening, "\n".join(texts)]
    for title, paths in texts.items():
        if paths:
            parts += [f"{'=' * 78}\n{title}\n{'=' * 78}"]
            parts += [path.read_text("utf-8", "replace") for path in paths]
    return "\n\n".join(parts)
