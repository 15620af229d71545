"""`trialtool check`: how a file is read, and all that is wrong or odd in it. Fit for blinded staff."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from trialtool.commands.inputs import add_input_arguments, data_files, earlier_transfer, input_paths
from trialtool.commands.outputs import check_outputs, write_json
from trialtool.commands.terminal import print_warnings, terminal_job
from trialtool.support.errors import InputError

if TYPE_CHECKING:
    from trialtool.importing.loading import Inspection
    from trialtool.trial.trial import ColumnClass


def add_arguments(parser: ArgumentParser) -> None:
    add_input_arguments(parser, cuts=False)
    parser.add_argument("--queries", metavar="QUERIES.xlsx", help="write the list for the data manager")
    parser.add_argument(
        "--since",
        metavar="FILE",
        nargs="+",
        help="list the changes since an earlier transfer, or a project's last look",
    )


def run(arguments: Namespace) -> None:
    from trialtool.importing.files.reading import read
    from trialtool.importing.loading import inspect
    from trialtool.importing.problems import data_table, listing
    from trialtool.plan import Plan
    from trialtool.project import is_project, open_project
    from trialtool.report.queries import write_queries
    from trialtool.report.render.text import section_text
    from trialtool.report.sections.changes import changes_section
    from trialtool.trial.columns import CLASS_MEANINGS, with_confirmed

    if is_project(arguments.file):
        raise InputError(
            "A project's data are checked already. To compare new data with it, give it after --since."
        )
    check_outputs(arguments)
    project = open_project(arguments.since[0]) if arguments.since and is_project(arguments.since[0]) else None
    plan = project.plan if project else Plan()
    if arguments.plan:
        plan = Plan.read(arguments.plan)
    with terminal_job(arguments) as job:
        transfer = read(data_files(arguments), job, arguments.adverse_events)
        found = inspect(transfer, plan.data, job)
        if arguments.queries:
            write_queries(
                arguments.queries, transfer.name, found.problems, input_paths(arguments), job, arguments.force
            )
    mapping, classes = _shown_mapping(found), _shown_classes(found)
    write_json(
        arguments,
        {
            "data": mapping,
            "classes": classes,
            "questions": [asdict(question) for question in found.questions],
            "problems": [asdict(problem) for problem in found.problems],
        },
    )
    trial = found.trial()
    if project:
        print_warnings(project.warnings)
    if arguments.json == "-":
        return
    print(found.counts, *trial.notes, *found.unused(), *listing(found.problems, "Check: "), sep="\n")
    if classes:
        print()
    for column_class, names in classes.items():
        print(f"{column_class.capitalize()} ({CLASS_MEANINGS[column_class]}): {', '.join(names)}")
    print(f"\nThe file was read with this mapping:\n\n{data_table(mapping)}")
    if mapping != found.mapping.to_dict():
        print("# Names that may tell of a treatment are left out.")
    if project:
        earlier = project.baseline()
        old = with_confirmed(earlier.trial, found.mapping)
        print(f"\n{section_text(changes_section(old, trial, earlier.cutoff))}")
    elif arguments.since:
        with terminal_job(arguments) as job:
            old = earlier_transfer(arguments.since, plan.data, job)
        print(f"\n{section_text(changes_section(old, trial, old.last_date))}")


def _shown_classes(found: "Inspection") -> dict["ColumnClass", list[str]]:
    """The columns of each class that has any. One whose name may hold a drug's goes by its letter."""
    from trialtool.trial.columns import CLASS_MEANINGS

    classes: dict[ColumnClass, list[str]] = {column_class: [] for column_class in CLASS_MEANINGS}
    for name, column_class in found.mask.classes.items():
        classes[column_class].append(found.mask.column_label(found.sheet("patients"), name))
    return {column_class: names for column_class, names in classes.items() if names}


def _shown_mapping(found: "Inspection") -> dict[str, Any]:
    """Without the names that may tell of a treatment. What is left out is proposed again."""
    tells_arm, shown = found.mask.arm_words.found_in, dict[str, Any]()
    undecided = {
        key for question in found.unblinded_questions for choice in question.choices for key in choice
    }
    for key, value in found.mapping.to_dict().items():
        if key in ("treatment_revealing", "treatment_received", "drug_names") or key in undecided:
            continue
        if key in ("baseline", "post_entry", "ignore", "missing", "not_missing"):
            if names := tuple(name for name in value if not tells_arm(name)):
                shown[key] = names
        elif not any(map(tells_arm, [value] if isinstance(value, str) else value)):
            shown[key] = value
    return shown
