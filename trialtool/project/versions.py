"""The format's number, and the version that wrote a file. Projects and saved models share both."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from trialtool.support.errors import InputError

FORMAT = 2


def heading() -> dict[str, Any]:
    """Every format keeps these two keys, so that an older version can say which one to install."""
    return {"format": FORMAT, "written_by": version("trialtool")}


def check_format(name: str, stored: Mapping[str, Any]) -> None:
    if stored["format"] > FORMAT:
        raise InputError(
            f"{name} was saved by trialtool {stored['written_by']}, in a newer format. "
            "Install that version or a later one."
        )


def unknown_contents(name: str, stored: Mapping[str, Any]) -> InputError:
    """For a file that is whole but does not fit the schema: a later version may add to a format."""
    return InputError(
        f"{name} was saved by trialtool {stored['written_by']}, and holds something that this version cannot "
        "read. Install that version or a later one."
    )
