"""What a simulation offers in order to be run in batches, here or elsewhere, and resumed."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple, Protocol

from trialtool.jobs import Job
from trialtool.support.arrays import Floats
from trialtool.support.errors import InputError

MOST_TRIALS = 100_000
RESUMES = "Run the study again, and it will resume where it stopped."


class Simulation(Protocol):
    """Numbered trials. Each one's outcome is the same whichever process asks, and in whatever company."""

    @property
    def trials(self) -> int: ...

    @property
    def drawn_together(self) -> int:
        """So many consecutive trials come from one draw."""

    @property
    def draws_a_batch(self) -> int:
        """Enough work to be worth sending to another process."""

    @property
    def draws_worth_processes(self) -> int:
        """Fewer are done before other processes would have started."""

    @property
    def outcome_shape(self) -> tuple[int, ...]: ...

    def fingerprint(self) -> Sequence[bytes]:
        """Everything that decides the outcomes, apart from the program."""

    def run_trials(self, numbers: Sequence[int], job: Job | None = None) -> Floats:
        """An outcome for each of these rising numbers."""


class Workers(NamedTuple):
    submit: Callable[[list[int]], Future[Floats]]  # a batch of trials' numbers
    capacity: Callable[[], int]  # how many batches can run at once, for now


def check_trials(trials: int) -> None:
    if not 2 <= trials <= MOST_TRIALS:
        raise InputError(f"A study has from 2 to {MOST_TRIALS:,} trials.")
