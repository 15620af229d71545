"""Saving and opening a project: a zip archive whose parts are read one by one. docs/projects.md gives the format."""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from trialtool.importing.files.formats import MAX_BYTES, check_size
from trialtool.project import format_1
from trialtool.project.classes import classified_project, classified_result
from trialtool.project.consistency import check_cohort, check_trials
from trialtool.project.contents import ANALYSES, RESULTS, Essentials, Project
from trialtool.project.versions import check_format, heading, unknown_contents
from trialtool.support.errors import InputError
from trialtool.support.files import FileVersion, cannot_read, patiently
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import NeedsForce, check_output, writing
from trialtool.support.stored import Document, UnknownKind, from_document, to_document

if TYPE_CHECKING:
    from trialtool.results import Analysis

Rehearsal = Callable[["Analysis"], None]

SUFFIX = ".trialtool"
_INDEX = "project.json"
_ESSENTIALS = "essentials"
_ROOM_A_MEMBER = 512  # bytes, for an array's header and its line in the index


def is_project(path: str | Path) -> bool:
    return Path(path).suffix.lower() == SUFFIX


def save_project(project: Project, path: str | Path, force: bool = False) -> None:
    """Write the whole file, or leave the previous one as it was.

    Even with `force`, it raises `ChangedElsewhere` if the file has changed since this project was opened or saved.
    """
    target, sources = Path(path).resolve(), project.source_paths()
    check_output(path, OutputKind.PROJECT, sources, force)
    version = project.versions.get(target)
    if version is None:
        version = FileVersion.of(target)
        if version.sha256 and target.stat().st_size and not force:
            _check_keeps_looks(project, path)
    documents = {_ESSENTIALS: to_document(project.essentials())}
    from_document(Essentials, documents[_ESSENTIALS])  # never replace a file with one that would not open
    for part in RESULTS:
        if result := getattr(project, part):
            documents[part] = to_document(result)
    texts = {part: json.dumps(each.values, allow_nan=False).encode() for part, each in documents.items()}
    sizes = [
        *map(len, texts.values()),
        *(array.nbytes for each in documents.values() for array in each.arrays),
    ]
    check_size("The project", sum(size + _ROOM_A_MEMBER for size in sizes))
    with writing(path, OutputKind.PROJECT, sources, force, version) as stream:
        _write_archive(stream, documents, texts)
        stream.seek(0)
        written = hashlib.sha256(stream.read()).hexdigest()
    project.versions[target] = FileVersion(target, written)


def _check_keeps_looks(project: Project, path: str | Path) -> None:
    """Before it replaces a project that it was not opened from."""
    try:
        looks = open_project(path, with_results=False).looks
    except InputError:
        raise NeedsForce(
            f"{path} is a project that cannot be read here, and may hold recorded looks."
        ) from None
    if any(look not in project.looks for look in looks):
        raise NeedsForce(f"{path} holds recorded looks that this project lacks.")


def _write_archive(stream: BinaryIO, documents: dict[str, Document], texts: dict[str, bytes]) -> None:
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

        def write(member: str, content: bytes) -> str:
            archive.writestr(member, content)
            return hashlib.sha256(content).hexdigest()

        checksums = {
            part: {
                "values": write(f"{part}/values.json", texts[part]),
                "arrays": [write(f"{part}/{n}.npy", _npy(array)) for n, array in enumerate(each.arrays)],
            }
            for part, each in documents.items()
        }
        archive.writestr(_INDEX, json.dumps(heading() | {"sha256": checksums}, indent=1))


def open_project(path: str | Path, with_results: bool = True, rehearse: Rehearsal | None = None) -> Project:
    """A result that cannot be read is left out, and the project's `warnings` say so.

    A result in format 1 has no checksum. It is left out too if `rehearse` raises an error for it.
    """
    name, version = Path(path).name, FileVersion.of(path)
    try:
        with patiently(lambda: zipfile.ZipFile(path)) as archive:
            parts = _Parts(name, archive, rehearse)
            project = replace(parts.essentials(), versions={version.path: version})
            if with_results:
                for part in RESULTS:
                    project = _with_result(project, part, parts)
            return project
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise cannot_read(path, error) from None
    except Exception as error:  # damage can surface in zipfile, zlib, json, numpy or pydantic
        raise InputError(
            f"{name} is damaged, has been edited, or is not a trialtool project. Restore it from a copy, or load "
            "the data again."
        ) from error


def _npy(array: NDArray[Any]) -> bytes:
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


class _Parts:
    """The parts of an open archive, each brought up to today's format."""

    def __init__(self, name: str, archive: zipfile.ZipFile, rehearse: Rehearsal | None) -> None:
        self._rehearse = rehearse
        self.name, self._archive, self._unpacked = name, archive, 0
        self.index = json.loads(self._read(_INDEX))
        check_format(name, self.index)

    def essentials(self) -> Project:
        if self.index["format"] == 1:
            document = format_1.essentials(self.index["project"], self._format_1_array)
            project = Project(**vars(from_document(Essentials, document)))
            check_trials(project)
            return classified_project(project)
        try:
            return Project(**vars(from_document(Essentials, self._document(_ESSENTIALS))))
        except ValidationError as error:
            raise unknown_contents(self.name, self.index) from error

    def result(self, part: str, project: Project) -> Any:
        if self.index["format"] == 1:
            if part not in ANALYSES or self.index["project"][part] is None:
                return None
            document = format_1.result(self.index["project"][part], self._format_1_array)
            result = _result(part, document)
            check_cohort(result.cohort)
            result = classified_result(result, project.trial)
            if self._rehearse:
                self._rehearse(result)
            return result
        return _result(part, self._document(part)) if part in self.index["sha256"] else None

    def _document(self, part: str) -> Document:
        checksums = self.index["sha256"][part]
        return Document(
            json.loads(self._checked(f"{part}/values.json", checksums["values"])),
            [_array(self._checked(f"{part}/{n}.npy", each)) for n, each in enumerate(checksums["arrays"])],
        )

    def _format_1_array(self, number: int) -> NDArray[Any]:
        return _array(self._read(f"arrays/{number}.npy"))

    def _checked(self, member: str, sha256: str) -> bytes:
        content = self._read(member)
        if hashlib.sha256(content).hexdigest() != sha256:
            raise ValueError(f"the checksum of {member} is wrong")
        return content

    def _read(self, member: str) -> bytes:
        """The limit is on all that has been unpacked, so a result that passes it costs only itself."""
        size = self._archive.getinfo(member).file_size
        check_size(self.name, self._unpacked + size)
        self._unpacked += size
        with self._archive.open(member) as stream:
            return stream.read(size)


def _array(npy: bytes) -> NDArray[Any]:
    return np.lib.format.read_array(io.BytesIO(npy), allow_pickle=False)


def _result(part: str, document: Document) -> Any:
    from trialtool.project.kept import RESULT_TYPES  # which loads numba

    return from_document(RESULT_TYPES[part], document)


def _with_result(project: Project, part: str, parts: _Parts) -> Project:
    try:
        result = parts.result(part, project)
    except Exception as error:  # nothing in a result may cost the rest of the project
        warning = (
            f"{parts.name} was opened without its {RESULTS[part]}, which {_fault(error, parts)}. The data, plan, "
            "recorded looks and arm codes are whole. Run it again to replace it."
        )
        return replace(project, warnings=(*project.warnings, warning))
    warnings = project.warnings
    if result and part in ANALYSES and any(column.withheld for column in result.cohort.covariates.values()):
        warnings += (
            f"The {RESULTS[part]} in {parts.name} is stratified, adjusted or modelled by a column that is now "
            "taken to be recorded after entry or tied to the treatment, so it may be biased. Run the analysis "
            "again to see which column, and what to do.",
        )
    changes: dict[str, Any] = {part: result, "warnings": warnings}
    return replace(project, **changes)


def _fault(error: Exception, parts: _Parts) -> str:
    """Never the error's own words, which can name an arm."""
    saved_by = f"it was saved by trialtool {parts.index['written_by']}"
    if isinstance(error, UnknownKind):
        return f"has a model of the kind '{error}' that this version lacks ({saved_by})"
    if isinstance(error, ValidationError):
        return f"holds something that this version cannot read ({saved_by})"
    if isinstance(error, InputError):
        return f"would take the project past the limit of {MAX_BYTES // 10**6} MB"
    return "is damaged or has been edited"
