"""The plan's [monitoring] table."""

from trialtool.settings import Settings


class MonitoringSettings(Settings):
    pass
