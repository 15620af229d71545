"""The plan's [prognosis] table."""

from trialtool.settings import Settings


class PrognosisSettings(Settings):
    pass
