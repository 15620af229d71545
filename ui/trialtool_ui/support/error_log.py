"""The local log of unexpected errors. It says where in the code an error arose, and nothing of the data."""

import traceback
from datetime import datetime
from pathlib import Path

import platformdirs

_LARGEST_LOG = 1_000_000  # bytes; then it becomes errors.old


def describe(error: BaseException) -> str:
    """Messages, notes, variables and file paths are left out: any may hold a patient's data or an arm's name."""
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        link = link.__cause__ or link.__context__
    return "Arising from ".join(map(_where, chain))


def _where(error: BaseException) -> str:
    frames = [
        f"  {frame.f_globals.get('__name__')}, line {line}, in {frame.f_code.co_qualname}\n"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    return f"{type(error).__qualname__}\n{''.join(frames[-60:])}"


def append_to_log(description: str) -> Path:
    """Raises `OSError` if the log cannot be written."""
    from trialtool.support.installation import versions

    path = platformdirs.user_log_path("trialtool", appauthor=False, ensure_exists=True) / "errors.log"
    if path.exists() and path.stat().st_size > _LARGEST_LOG:
        path.replace(path.with_suffix(".old"))
    installed = ", ".join(f"{name} {version}" for name, version in versions().items())
    with path.open("a", encoding="utf-8") as log:
        log.write(f"{datetime.now().astimezone():%Y-%m-%d %H:%M:%S %z}\n{installed}\n{description}\n")
    return path
