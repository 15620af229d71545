"""`python -m trialtool`, by which Windows's shortcuts start the window."""

import ctypes
import io
import sys
import traceback
from contextlib import redirect_stderr

_ERROR_ICON = 0x10


def _main() -> int:
    from trialtool.cli import main  # here, so that a damaged installation's ImportError is shown too

    return main()


def _main_without_console() -> int:
    """pythonw has no standard error, so what a failure would have printed goes in a box that needs no Qt."""
    with redirect_stderr(io.StringIO()) as errors:
        try:
            status = _main()
        except SystemExit as stop:  # argparse's
            status = 2 if stop.code else 0
        except Exception:
            traceback.print_exc(limit=-3)
            print("\nTry again. If it still fails, install trialtool again.", file=errors)
            status = 1
    if status and sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, errors.getvalue(), "trialtool cannot start", _ERROR_ICON)
    return status


raise SystemExit(_main() if sys.stderr else _main_without_console())
