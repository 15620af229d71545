"""The names of the four files for a meeting."""

import re
from pathlib import Path

from trialtool.blinding.own_words import shown_title
from trialtool.plan import Plan
from trialtool.support.output_kinds import OutputKind
from trialtool.trial.trial import Trial

_LONGEST_TITLE = 60


def pack_files(folder: str | Path, trial: Trial, plan: Plan) -> dict[Path, OutputKind]:
    """They carry the trial and the cut-off, so that one meeting's pack does not replace another's."""
    title = shown_title(plan, trial.name, trial.arms)
    words = re.sub(r"[^\w.+-]+", " ", title)[:_LONGEST_TITLE].strip(" ."), plan.cutoff or trial.last_date
    stem = " ".join(str(word) for word in words if word)
    return {
        Path(folder) / f"{stem} {name} report{suffix}".strip(): kind
        for name, kind in (("closed", OutputKind.CLOSED_REPORT), ("open", OutputKind.OPEN_REPORT))
        for suffix in (".pdf", ".xlsx")
    }
