"""The plan's [report] table."""

from trialtool.settings import Settings


class ReportSettings(Settings):
    pass
