"""A prognostic model as a JSON file."""

import hashlib
import json
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from trialtool.importing.files.formats import check_size
from trialtool.prognosis.study import PrognosticModel
from trialtool.project.codec import decode, encode
from trialtool.support.errors import InputError
from trialtool.support.files import replacing

FORMAT = 1
_KIND = "trialtool prognostic model"


def save_model(model: PrognosticModel, path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Write the whole file or nothing, and never over one of the `inputs`."""
    arrays: list[Any] = []
    content = {"model": encode(model, arrays)}
    content["arrays"] = [{"dtype": str(array.dtype), "values": array.tolist()} for array in arrays]
    heading = {
        "kind": _KIND,
        "format": FORMAT,
        "written_by": version("trialtool"),
        "sha256": _digest(content),
    }
    with replacing(path, inputs) as stream:
        stream.write(json.dumps(heading | {"content": content}, allow_nan=False).encode() + b"\n")


def load_model(path: str | Path) -> PrognosticModel:
    name = Path(path).name
    try:
        check_size(name, Path(path).stat().st_size)
        stored = json.loads(Path(path).read_bytes())
        if stored["kind"] == _KIND and stored["format"] > FORMAT:
            raise InputError(
                f"{name} was saved by trialtool {stored['written_by']}, in a newer format. "
                "Install that version or a later one."
            )
        content = stored["content"]
        if _digest(content) != stored["sha256"]:
            raise ValueError("the checksum is wrong")
        arrays = [np.array(array["values"], array["dtype"]) for array in content["arrays"]]
        model = decode(content["model"], arrays.__getitem__)
        if not isinstance(model, PrognosticModel):
            raise TypeError("it holds something else")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, ImportError) as error:
        raise InputError(
            f"{name} is not a saved trialtool model, or has been changed. Restore it from a copy, or save "
            "the model again."
        ) from error
    return model


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
