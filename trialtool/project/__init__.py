"""The project file: a trial's data, plan, results and earlier looks."""

from trialtool.project.archive import SUFFIX, Project, is_project, open_project, save_project

__all__ = ["SUFFIX", "Project", "is_project", "open_project", "save_project"]
