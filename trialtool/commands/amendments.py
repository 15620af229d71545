"""The options of `trialtool analyse` that amend the recorded looks."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from trialtool.plan import Plan
from trialtool.project.looks import Looks, amend_design, redate_look, rename_arm, withdraw_look
from trialtool.support.errors import InputError

if TYPE_CHECKING:
    from trialtool.trial.trial import Trial


def add_amendment_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--amend",
        metavar="REASON",
        help="record the plan's change of design in that file, or else one of these:",
    )
    change = parser.add_mutually_exclusive_group()
    change.add_argument("--withdraw", action="store_true", help="withdraw the last look")
    change.add_argument("--redate", metavar="YYYY-MM-DD", help="correct the last look's date")
    change.add_argument("--rename", nargs=2, metavar=("OLD", "NEW"), help="an arm has a new name in the data")


def amended_looks(arguments: Namespace, looks: Looks, plan: Plan, trial: "Trial") -> Looks:
    reason = arguments.amend
    if reason is None:
        if arguments.withdraw or arguments.redate or arguments.rename:
            raise InputError('A change to the recorded looks needs a reason. Add --amend "REASON".')
        return looks
    if not arguments.looks:
        raise InputError("--amend needs a file to record the amendment in. Add --looks LOOKS.toml.")
    if arguments.withdraw:
        return withdraw_look(looks, reason)
    if arguments.redate:
        return redate_look(looks, arguments.redate, reason)
    if arguments.rename:
        return rename_arm(looks, arguments.rename[0], arguments.rename[1], reason)
    return amend_design(looks, plan, reason, trial)
