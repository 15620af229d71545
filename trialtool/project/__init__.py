"""The project file: a trial's data, plan, results and earlier looks."""

from trialtool.project.archive import SUFFIX, is_project, open_project, save_project
from trialtool.project.contents import Project

__all__ = ["SUFFIX", "Project", "is_project", "open_project", "save_project"]
