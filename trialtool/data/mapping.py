"""Which columns and values of a file play which role: the plan's [data] table."""

from trialtool.settings import Settings


class DataMapping(Settings):
    pass
