"""When a simulated trial's looks fall. PFS times them until its final analysis, and survival from then on."""

from dataclasses import dataclass
from functools import cached_property

from trialtool.monitoring.design import monitored_endpoints
from trialtool.monitoring.looks import looks_to_come
from trialtool.settings.monitoring import BoundarySettings, MonitoringSettings
from trialtool.support.arrays import Floats
from trialtool.trial.endpoints import PFS, SURVIVAL


@dataclass(frozen=True)
class PlannedLook:
    endpoint: str
    events: int


@dataclass(frozen=True, eq=False)
class Timetable:
    rules: dict[str, BoundarySettings]  # by endpoint, with every interim look still to come

    @staticmethod
    def of(settings: MonitoringSettings) -> "Timetable":
        return Timetable(
            {key: rules.from_the_start() for key, rules in monitored_endpoints(settings).items()}
        )

    @cached_property
    def looks(self) -> list[PlannedLook]:
        """A trial makes the last, and those of the others that have a day."""
        return [
            PlannedLook(key, events)
            for key, rules in self.rules.items()
            for events in (*rules.later_looks, rules.target)
        ]

    def days(self, event_days: dict[str, Floats], closing: float) -> dict[int, float]:
        """By position in `looks`. `event_days` are sorted, with infinity for each patient who has no event.

        A trial that is short of deaths on its `closing` day has its final analysis then.
        """
        deaths, survival = event_days[SURVIVAL], self.rules[SURVIVAL]
        last = min(float(deaths[survival.target - 1]), closing)
        days: dict[int, float] = {}
        latest, to_come = -1.0, list(survival.later_looks)
        for position, look in enumerate(self.looks[:-1]):
            day = float(event_days[look.endpoint][look.events - 1])
            if day >= last and look.endpoint == PFS:
                break
            if latest < day < last and (look.endpoint == PFS or look.events in to_come):
                days[position] = latest = day
            if look.endpoint == PFS:
                # Its looks test survival too, and stand for any of survival's that is near.
                made = [int(deaths.searchsorted(each, "right")) for each in days.values()]
                to_come = looks_to_come(survival.later_looks, made)
        return days | {len(self.looks) - 1: last}
