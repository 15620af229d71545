"""The finished trials of a study in progress, kept so that an interrupted study resumes where it stopped."""

import hashlib
import json
from base64 import b64decode, b64encode
from contextlib import suppress

import numpy as np

from trialtool.simulation.batches import Simulation
from trialtool.support import sources
from trialtool.support.arrays import Floats
from trialtool.support.files import remove_abandoned_studies, studies_folder


class Checkpoint:
    """One line a trial, in a file named by everything that decides the numbers. Losing it costs only time."""

    def __init__(self, study: Simulation) -> None:
        remove_abandoned_studies()
        digest = hashlib.sha256(sources.DIGEST.encode())
        for part in study.fingerprint():
            digest.update(part)
        self._path = studies_folder() / f"{digest.hexdigest()[:24]}.jsonl"
        self._shape = study.outcome_shape

    def read(self) -> dict[int, Floats]:
        outcomes = {}
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a line cut short
                    number, rows = json.loads(line)
                    outcomes[int(number)] = np.frombuffer(b64decode(rows)).reshape(self._shape)
        return outcomes

    def add(self, outcomes: dict[int, Floats]) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._path.open("a") as stream:
                stream.writelines(
                    f'\n[{number}, "{b64encode(rows.tobytes()).decode()}"]'
                    for number, rows in outcomes.items()
                )

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()
