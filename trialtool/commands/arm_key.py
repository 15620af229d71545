"""The key to the arm codes, which the commands keep in a file from one look to the next."""

import hashlib
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from trialtool.blinding.codes import ArmCodes
from trialtool.commands.inputs import input_paths, key_folder, keys_in
from trialtool.commands.outputs import wants_closed_report
from trialtool.support.errors import InputError
from trialtool.support.files import FileVersion

if TYPE_CHECKING:
    from trialtool.plan import Plan
    from trialtool.trial.trial import Trial


def add_report_arguments(parser: ArgumentParser, metavar: str = "CLOSED.xlsx") -> None:
    parser.add_argument("--report", metavar=metavar, help="write the closed report, with coded arms")
    parser.add_argument("--named", action="store_true", help="name the arms in the closed report")
    parser.add_argument(
        "--key", metavar="KEY.toml", help="where the arm codes are kept; default: beside the plan"
    )


def report_codes(
    arguments: Namespace, trial: "Trial", plan: "Plan", known: ArmCodes
) -> tuple[ArmCodes | None, list[str]]:
    """The codes for --report, if it is coded, and what to tell the user. `known` are a project's codes."""
    if (
        not wants_closed_report(arguments)
        or plan.control is None
        or arguments.named
        or plan.report.arms == "named"
    ):
        return None, []
    from trialtool.report.books import write_key

    if not arguments.key and known.covering(trial.arms) == known:
        return known, ["The arms are coded with the project's key."]
    path = Path(arguments.key or _default_path(key_folder(arguments), trial))
    version = FileVersion.of(path)
    kept = ArmCodes.read(path) if path.exists() else ArmCodes()
    if kept.codes and not any(kept.letter(arm) for arm in trial.arms):
        raise InputError(
            f"{path} is the key to other arms than this trial's. Choose another file with --key."
        )
    codes = (kept if kept.codes else known).covering(trial.arms)
    if codes == kept:
        return codes, [f"The arms are coded with the key in {path}."]
    write_key(path, trial, codes, input_paths(arguments), arguments.force, version)
    if kept.codes:
        return codes, [f"A new arm was added to the key in {path}. The others keep their letters."]
    return codes, [
        f"New arm codes were drawn, and the key is in {path}. Keep it from the report's readers. If an earlier "
        "look had a key, run again with --key and that file, or the letters may change places."
    ]


def _default_path(folder: Path, trial: "Trial") -> Path:
    """Named after the arms, so that each look finds the same key. It serves on if an arm opens later."""
    tag = hashlib.sha256("\n".join(sorted(arm.casefold() for arm in trial.arms)).encode()).hexdigest()[:6]
    own = folder / f"arm-key-{tag}.toml"
    if own.exists():
        return own
    for key in keys_in(folder):
        codes = ArmCodes.read(key)
        if len([arm for arm in trial.arms if codes.letter(arm)]) > 1:
            return key
    return own
