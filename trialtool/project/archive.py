"""Saving and opening: a zip archive of project.json and one .npy file for each array."""

import json
import zipfile
from dataclasses import dataclass, field, fields
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from trialtool.blinding.codes import ArmCodes
from trialtool.importing.files.formats import check_size
from trialtool.plan import Plan
from trialtool.project.codec import decode, encode
from trialtool.settings.data import DataMapping
from trialtool.settings.monitoring import RecordedLook
from trialtool.support.errors import InputError
from trialtool.support.files import replacing
from trialtool.trial.trial import Trial

if TYPE_CHECKING:
    from trialtool.results import Analysis

SUFFIX = ".trialtool"
FORMAT = 1
_CONTENTS = "project.json"


@dataclass(frozen=True, eq=False)
class EarlierData:
    """What a new transfer is compared with."""

    trial: Trial
    cutoff: date | None
    looks: int  # how many had been recorded when these data were replaced


@dataclass(frozen=True, eq=False)
class Project:
    trial: Trial
    plan: Plan
    result: "Analysis | None" = None  # with the plan that gave it, which may be older than `plan`
    blinded_result: "Analysis | None" = None
    looks: tuple[RecordedLook, ...] = ()
    codes: ArmCodes = field(default_factory=ArmCodes)
    arms: Literal["named", "coded", "hidden"] = "named"  # how the window shows them
    earlier: EarlierData | None = None

    def baseline(self) -> EarlierData:
        """The data of the last recorded look or, with none recorded, the present data."""
        if self.looks and self.earlier and self.earlier.looks == len(self.looks):
            return self.earlier
        cutoff = self.looks[-1].cutoff if self.looks else self.plan.cutoff
        return EarlierData(self.trial, cutoff or self.trial.last_date, len(self.looks))

    def with_transfer(self, trial: Trial, mapping: DataMapping) -> Self:
        """New data. The looks, codes and options stay; the results and the old cut-off go."""
        plan = self.plan.changed({"data": mapping.to_dict(), "cutoff": None})
        return type(self)(trial, plan, None, None, self.looks, self.codes, self.arms, self.baseline())


def is_project(path: str | Path) -> bool:
    return Path(path).suffix.lower() == SUFFIX


def save_project(project: Project, path: str | Path) -> None:
    """Write the whole file, or leave the previous one as it was."""
    arrays: list[NDArray[Any]] = []
    parts = {each.name: encode(getattr(project, each.name), arrays) for each in fields(project)}
    text = json.dumps(
        {"format": FORMAT, "written_by": version("trialtool"), "project": parts}, allow_nan=False
    )
    check_size("The project", len(text) + sum(array.nbytes + 256 for array in arrays))
    sources = [source.path for source in project.trial.sources]
    with (
        replacing(path, sources) as stream,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_CONTENTS, text)
        for number, array in enumerate(arrays):
            with archive.open(f"arrays/{number}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)


def open_project(path: str | Path) -> Project:
    name = Path(path).name
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(name, sum(member.file_size for member in archive.infolist()))
            if archive.testzip():
                raise ValueError("a checksum is wrong")
            contents = json.loads(archive.read(_CONTENTS))
            if contents["format"] > FORMAT:
                raise InputError(
                    f"{name} was saved by trialtool {contents['written_by']}, in a newer format. "
                    "Install that version or a later one."
                )

            def array(number: int) -> Any:
                with archive.open(f"arrays/{number}.npy") as member:
                    return np.lib.format.read_array(member, allow_pickle=False)

            return Project(**{part: decode(stored, array) for part, stored in contents["project"].items()})
    except InputError:
        raise
    except Exception as error:  # damage can surface in zipfile, zlib, json, numpy or a constructor
        if isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError):
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        raise InputError(
            f"{name} is damaged, or is not a trialtool project ({error}). Restore it from a copy, or load "
            "the data again."
        ) from error
