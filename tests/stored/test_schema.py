"""What format 2 has stored stays readable. Run this file to print today's schema."""

import json
import re
from dataclasses import dataclass, fields, make_dataclass
from pathlib import Path

import pytest

from trialtool.prognosis.study import PrognosticModel
from trialtool.project.contents import RESULTS, Essentials, Project
from trialtool.project.kept import RESULT_TYPES
from trialtool.registry import MODELS
from trialtool.results import Analysis
from trialtool.support.arrays import Floats, Ints
from trialtool.support.stored import schema_of
from trialtool.trial.arms import ByArm

COMMITTED = Path(__file__).with_name("format-2") / "schema.txt"
# Plans, analyses, cohorts and models inside a kept study.
LISTED_ELSEWHERE = re.compile(
    r"(prognosis|replay|simulation|charter)\S*\.(plan|cohort|saved|model|validation\.study|looks\.\*\.result)\."
)
LIMITS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "minItems", "maxItems")


def described(root, stored_type):
    """A line for each field: `path: type | type`, and ` = default` where a file may leave it out."""
    schema = schema_of(stored_type).json_schema()

    def alternatives(node):
        if "$ref" in node:
            return alternatives(schema["$defs"][node["$ref"].rpartition("/")[2]])
        choices = node.get("anyOf") or node.get("allOf")
        return [each for choice in choices for each in alternatives(choice)] if choices else [node]

    def names(node):
        if "enum" in node or "const" in node:
            return [json.dumps(each) for each in node.get("enum") or [node["const"]]]
        limits = [f"{key} {node[key]:g}" for key in LIMITS if key in node]
        return [", ".join([node.get("format") or node.get("type", "anything"), *limits])]

    def lines(path, node, default=""):
        yield f"{path}: {' | '.join(name for each in alternatives(node) for name in names(each))}{default}"
        for each in alternatives(node):
            for name, field in each.get("properties", {}).items():
                given = f" = {json.dumps(field['default']) if 'default' in field else 'empty'}"
                yield from lines(f"{path}.{name}", field, "" if name in each.get("required", ()) else given)
            for position, item in enumerate(each.get("prefixItems", ())):
                yield from lines(f"{path}.{position}", item)
            item = each.get("items", each.get("additionalProperties", False))
            if item is not False:
                yield from lines(f"{path}.*", {} if item is True else item)

    return list(lines(root, schema))


def todays_schema():
    roots = {"essentials": Essentials, "result": Analysis, "saved model": PrognosticModel}
    roots |= {f"{kind} model": entry.load() for kind, entry in MODELS.items()}
    roots |= {part: RESULT_TYPES[part] for part in ("prognosis", "replay", "simulation", "charter")}
    lines = [line for root, stored_type in roots.items() for line in described(root, stored_type)]
    return [line for line in lines if not LISTED_ELSEWHERE.match(line)]


def parsed(lines):
    matches = (re.fullmatch(r"(.*?): (.*?)(?: = (.*))?", line).groups() for line in lines)
    return {path: (set(types.split(" | ")), default) for path, types, default in matches}


def breaks(then, now):
    """Each change by which a file that was written then would not open now, or would mean something else."""
    then, now, found = parsed(then), parsed(now), []
    for path, (types, default) in then.items():
        if path not in now:
            found.append(f"{path} has gone")
        elif not types <= now[path][0]:
            found.append(f"{path} has another type")
        elif default is not None and default != now[path][1]:
            found.append(f"{path} has another default")
    for path, (_, default) in now.items():
        if path not in then and path.rpartition(".")[0] in then and default is None:
            found.append(f"{path} is new, and has no default")
    return found


def test_every_stored_field_is_still_read_and_every_new_one_has_a_default():
    found = breaks(COMMITTED.read_text(encoding="utf-8").splitlines(), todays_schema())
    assert not found, "\n".join([*found, "See 'Changing what is stored' in docs/architecture.md."])


def test_every_stored_value_has_a_type():
    assert [line for line in todays_schema() if "anything" in line] == []


def test_every_part_of_a_project_is_stored():
    assert RESULT_TYPES.keys() == RESULTS.keys()
    stored = {each.name for each in fields(Essentials)} | set(RESULTS)
    assert {each.name for each in fields(Project)} - stored == {"warnings", "versions"}


@dataclass
class Before:
    counts: ByArm[Ints]
    level: float = 0.05


@pytest.mark.parametrize(
    ("now", "found"),
    [
        ([("counts", ByArm[Ints]), ("level", float, 0.05)], []),
        ([("counts", ByArm[Ints] | None), ("level", float, 0.05), ("more", Before | None, None)], []),
        (
            [("counts", ByArm[Ints]), ("more", int), ("level", float, 0.05)],
            ["x.more is new, and has no default"],
        ),
        ([("counts", ByArm[Ints]), ("alpha", float, 0.05)], ["x.level has gone"]),
        ([("counts", ByArm[Floats]), ("level", float, 0.05)], ["x.counts.by_name.* has another type"]),
        ([("counts", ByArm[Ints]), ("level", float, 0.01)], ["x.level has another default"]),
    ],
    ids=["class renamed", "widened", "no default", "field renamed", "type changed", "default changed"],
)
def test_which_changes_break_the_format(now, found):
    assert breaks(described("x", Before), described("x", make_dataclass("After", now))) == found


if __name__ == "__main__":
    print(*todays_schema(), sep="\n")
