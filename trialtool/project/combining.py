"""Joining two lots of work on one project. It goes by the stored values, so a new field needs nothing here."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from trialtool.job_inputs import ANALYSIS
from trialtool.project.contents import ANALYSES, RESULTS, Essentials, Project
from trialtool.project.looks import with_looks
from trialtool.project.recorded_run import as_before_recording
from trialtool.support.stored import Document, from_document, to_document

_ABSENT = object()


class _Clash(Exception):
    """Both changed the same thing, differently."""


def combined(base: Project, ours: Project, theirs: Project) -> Project | None:
    """`base` with the changes of both, or None where that would lose or falsify something.

    A list is one thing. Two looks that were recorded apart cannot be joined, since neither's boundary allows for the
    alpha that the other spent. Nor can work on different data.
    """
    if theirs.warnings:  # saving would drop a result that this version cannot read
        return None
    before, here, there = (
        to_document(replace(each.essentials(), arms=ours.arms)) for each in (base, ours, theirs)
    )
    if not _have_same_data(here, there):
        return None
    try:
        values = _joined(before.values, here.values, there.values)
        essentials = from_document(Essentials, Document(values, here.arrays))
    except (_Clash, ValidationError):
        return None
    essentials = replace(essentials, trial=ours.trial, earlier=ours.earlier)
    project = replace(ours, **vars(essentials), versions=theirs.versions)
    results: dict[str, Any] = {part: _better_result(project, theirs, base, part) for part in RESULTS}
    return replace(project, **results)


def _have_same_data(one: Document, other: Document) -> bool:
    return (
        all(one.values[key] == other.values[key] for key in ("trial", "earlier"))
        and len(one.arrays) == len(other.arrays)
        and all(np.array_equal(*pair, equal_nan=True) for pair in zip(one.arrays, other.arrays, strict=True))
    )


def _joined(base: Any, ours: Any, theirs: Any) -> Any:
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        raise _Clash
    base = base if isinstance(base, dict) else {}
    table = {
        key: _joined(*(each.get(key, _ABSENT) for each in (base, ours, theirs))) for key in ours | theirs
    }
    return {key: value for key, value in table.items() if value is not _ABSENT}


def _better_result(project: Project, theirs: Project, base: Project, part: str) -> Any:
    """A project holds one: the analysis of the joined plan if there is one, and otherwise the newer."""
    here, there = getattr(project, part), getattr(theirs, part)
    plan = with_looks(project.plan, project.looks)
    for result in (here, there):
        if (
            result
            and part in ANALYSES
            and not ANALYSIS.differ(result.plan, as_before_recording(plan, result))
        ):
            return result
    if here is getattr(base, part):
        return there or here
    return here or there
