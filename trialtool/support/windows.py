"""Windows' own way to replace a file."""

import ctypes
from pathlib import Path
from typing import Any

# ERROR_UNABLE_TO_REMOVE_REPLACED, ERROR_UNABLE_TO_MOVE_REPLACEMENT and ERROR_UNABLE_TO_MOVE_REPLACEMENT_2.
_INTERRUPTED = (1175, 1176, 1177)


def replace_file(target: Path, draft: Path, backup: Path) -> None:
    """Unlike a rename, ReplaceFileW keeps the target's access list, encryption and attributes."""
    system: Any = ctypes  # these names exist on Windows alone
    kernel32 = system.WinDLL("kernel32", use_last_error=True)
    if not kernel32.ReplaceFileW(str(target), str(draft), str(backup), 0, None, None):
        raise system.WinError(system.get_last_error())


def is_held(error: BaseException) -> bool:
    """Whether another program may have the file open. Python gives a sharing violation as PermissionError."""
    return isinstance(error, PermissionError) or getattr(error, "winerror", None) in _INTERRUPTED
