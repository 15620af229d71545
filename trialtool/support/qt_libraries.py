"""The system libraries that Qt loads on Linux. scripts/run.py reads this before anything is installed."""

import ctypes
import sys

# Each with its Debian package.
_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
}


def missing_packages() -> list[str]:
    if sys.platform != "linux":
        return []
    missing = []
    for library, package in _LIBRARIES.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(package)
    return missing


def why_no_window(failure: Exception) -> str:
    """The cause and the remedy, once a part of the window has failed to load."""
    if missing := missing_packages():
        return (
            "The window needs system libraries that are missing. The other commands work without them. "
            f"On Debian or Ubuntu, run:\n\n    sudo apt install {' '.join(missing)}\n"
        )
    return f"The window cannot be loaded: {failure}. Install what it names, or install trialtool again."
