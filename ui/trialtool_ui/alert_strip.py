"""The strip that says, above whichever page is in front, that a boundary is crossed."""

from collections.abc import Callable

from trialtool.blinding.codes import ArmCodes
from trialtool_ui.state import Run, State
from trialtool_ui.widgets import Notice, button
from trialtool_ui.worker import Worker

_OUT_OF_DATE = "Out of date"


class AlertStrip(Notice):
    def __init__(self, show_monitoring: Callable[[], object]) -> None:
        action = button(_OUT_OF_DATE, show_monitoring)
        super().__init__("alert", action=action, strip=True)
        action.setMinimumWidth(action.sizeHint().width())  # so that the words beside it never wrap anew
        self._action = action
        self._worker = Worker(self)
        self._shown: tuple[Run | None, ArmCodes | None] = None, None
        self._words, self._stale = "", False

    def refresh(self, state: State, wanted: bool) -> None:
        """Out of date, it is greyed rather than hidden, or the page would jump at each key that is typed."""
        run, codes = state.run if wanted and not state.blinded else None, state.shown_codes
        self._stale = state.stale
        if (run, codes) != self._shown:
            if run is None or codes != self._shown[1]:
                self._words = ""  # at once: they may name arms that are now coded or hidden
            self._shown = run, codes
            self._worker.cancel()
            if run:
                self._worker.start("", lambda job: _alerts(run, codes), self._show, lambda _: self._show(""))
        self._show(self._words)

    def _show(self, words: str) -> None:
        self._words, is_current = words, not (self._stale or self._worker.busy)
        self.setEnabled(is_current)
        self._action.setText("Show" if is_current else _OUT_OF_DATE)
        self.say(words)

    def forget(self) -> None:
        self._show("")


def _alerts(run: Run, codes: ArmCodes | None) -> str:
    from trialtool.blinding.presentation import present
    from trialtool.report.sections.monitoring_verdicts import alerts

    return "\n".join(alerts(present(run.result, codes))) if run.result.monitoring else ""
