"""Progress and warnings, on standard error."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

from trialtool.jobs import Job, time_left, usable_cores

_LINE = 78


@contextmanager
def terminal_job(arguments: Namespace) -> Iterator[Job]:
    """A job that shows its progress on standard error, if that is a terminal."""
    threads = max(arguments.threads or usable_cores(), 1)
    if not sys.stderr.isatty():
        yield Job(threads=threads)
        return
    starts: dict[str, tuple[float, float]] = {}

    def show(stage: str, done: float) -> None:
        started, at_start = starts.setdefault(stage, (monotonic(), done))
        left = time_left(monotonic() - started, done - at_start, 1 - done)
        print(f"\r{f'{stage} {done:.0%} {left}':<{_LINE}}", end="", file=sys.stderr)

    try:
        yield Job(show, threads)
    finally:
        print(f"\r{'':<{_LINE}}\r", end="", file=sys.stderr)


def print_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
