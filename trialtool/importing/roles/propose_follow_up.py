"""The roles that say when follow-up starts and ends, and which endpoint a row is of."""

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.roles.proposal import Proposal
from trialtool.importing.roles.propose_adam import propose_parameters
from trialtool.importing.vocabulary import ROLES
from trialtool.support.names import best_names, matches

_MOST_ENDPOINTS = 8


def propose_follow_up(proposal: Proposal, sheet: Sheet) -> None:
    keys = proposal.keys
    entry = proposal.choose(sheet, "entry")
    if keys["layout"] == "start-stop":
        for role in ("start", "stop"):
            proposal.choose(sheet, role)
            proposal.require(sheet, role)
    elif keys["layout"] == "adam":
        proposal.choose(sheet, "last_contact")
    else:
        timed = best_names(ROLES["time"], proposal.candidates(sheet, "time"))
        if not keys.get("time") and (entry or not timed):
            proposal.choose(sheet, "last_contact")
        if not keys.get("last_contact"):
            # A time to death that only the dead have leaves the follow-up of the living to another column.
            deaths = [
                name
                for name in timed
                if matches(vocabulary.DEATH_TIME, name) and sheet.columns[name].blank.any()
            ]
            timed = [name for name in timed if name not in deaths] or timed
            whole = [name for name in timed if not sheet.columns[name].blank.any()]
            proposal.choose(sheet, "time", whole or timed)
        if not keys.get("time"):
            proposal.require(sheet, "last_contact", ', or the length of follow-up as time = "COLUMN"')
            proposal.require(sheet, "entry")
    proposal.choose(sheet, "relapse_end")


def propose_endpoint(proposal: Proposal, sheet: Sheet) -> None:
    """A row for each patient and endpoint, where one column tells a patient's rows apart."""
    keys, ids = proposal.keys, sheet.columns[proposal.keys["id"]]
    if "endpoint" not in keys and keys.get("status") and len(sheet) >= 1.5 * len(ids.texts):
        found = [
            name
            for name in proposal.candidates(sheet, "endpoint")
            if 2 <= len(sheet.columns[name].texts) <= _MOST_ENDPOINTS
            and len(np.unique(ids.codes.astype(np.int64) * _MOST_ENDPOINTS + sheet.columns[name].codes))
            == len(sheet)
        ]
        if found and len(ids.texts) > 1:
            proposal.choose(sheet, "endpoint", found)
    if keys.get("endpoint"):
        keys["layout"] = "endpoints"
        propose_parameters(proposal, sheet, keys["endpoint"])
    elif keys["layout"] == "endpoints":
        proposal.require(sheet, "endpoint")
