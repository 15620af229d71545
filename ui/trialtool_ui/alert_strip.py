"""The strip that says, above whichever page is in front, that a boundary is crossed."""

from collections.abc import Callable

from trialtool.blinding.codes import ArmCodes
from trialtool_ui.state import Run, State
from trialtool_ui.widgets import Notice, button
from trialtool_ui.worker import Worker


class AlertStrip(Notice):
    def __init__(self, show_monitoring: Callable[[], object]) -> None:
        super().__init__("alert", action=button("Show", show_monitoring), strip=True)
        self._worker = Worker(self)
        self._shown: tuple[Run | None, ArmCodes | None] = None, None

    def refresh(self, state: State, wanted: bool) -> None:
        run = state.run if wanted and not state.blinded and not state.stale else None
        codes = state.shown_codes
        if (run, codes) == self._shown:
            return
        self._shown = run, codes
        self._worker.cancel()
        self.say("")  # at once: the words may name arms that are now coded or hidden
        if run and run.result.monitoring:
            self._worker.start("", lambda job: _alerts(run, codes), self.say, lambda error: self.say(""))


def _alerts(run: Run, codes: ArmCodes | None) -> str:
    from trialtool.blinding.presentation import present
    from trialtool.report.sections.monitoring_verdicts import alerts

    return "\n".join(alerts(present(run.result, codes)))
