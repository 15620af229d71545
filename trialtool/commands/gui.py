"""`trialtool gui`: open the app."""

import argparse
import os
import sys
from pathlib import Path

from trialtool.support.errors import InputError
from trialtool.support.qt_libraries import why_no_window


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a trial's data, or a project")
    parser.add_argument("more_files", nargs="*", type=Path, metavar="MORE", help="further files of the data")
    parser.add_argument("--plan", type=Path, help="a plan in TOML to start from")
    parser.add_argument("--example", action="store_true", help="open the simulated example trial")


def run(arguments: argparse.Namespace) -> int:
    files = [path for path in (arguments.file, *arguments.more_files) if path]
    if arguments.example and files:
        raise InputError("Give a file or --example, not both.")
    if arguments.plan and not (files or arguments.example):
        raise InputError("A plan needs data. Give the trial's file as well.")
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise InputError("There is no display to open a window on. Use `trialtool analyse` instead.")

    from trialtool.plan import Plan

    try:
        from trialtool_ui.app import main
    except ImportError as error:
        raise InputError(why_no_window(error)) from None

    return main(files, Plan.read(arguments.plan) if arguments.plan else None, arguments.example)
