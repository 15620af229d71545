"""The desktop app. What is here must come before its other imports."""

import builtins

import PySide6.QtCore  # noqa: F401

from trialtool.support.blas import start_blas_on_one_thread

start_blas_on_one_thread()
# PySide reads and keeps the source of every later import, to offer `from __feature__ import`, which nothing here uses.
builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
