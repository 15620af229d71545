"""A digest of trialtool's code, to name whatever is kept on disk and holds only for that code."""

import hashlib
from importlib.metadata import version
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def digest_on_disk() -> str:
    """Of the version and of every module in the package, wherever it is installed."""
    digest = hashlib.sha256(version("trialtool").encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        if path.stem.isidentifier():  # not an editor's lock file
            digest.update(path.relative_to(_PACKAGE).as_posix().encode())
            code = path.read_bytes().replace(b"\r\n", b"\n")  # as git may check it out on Windows
            digest.update(hashlib.sha256(code).digest())
    return digest.hexdigest()[:16]


# The code that this process started with. It differs from `digest_on_disk()` after an edit or an upgrade.
DIGEST = digest_on_disk()
