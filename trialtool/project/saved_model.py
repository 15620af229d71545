"""A prognostic model as a JSON file. docs/projects.md gives the format."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from trialtool.importing.files.formats import check_size
from trialtool.prognosis.study import PrognosticModel
from trialtool.project import format_1
from trialtool.project.versions import check_format, heading, unknown_contents
from trialtool.support.errors import InputError
from trialtool.support.files import cannot_read
from trialtool.support.output_kinds import MODEL_STAMP, OutputKind
from trialtool.support.outputs import writing
from trialtool.support.stored import Document, from_document, plain_json, to_document


def save_model(
    model: PrognosticModel, path: str | Path, inputs: Iterable[str | Path] = (), force: bool = False
) -> None:
    """Write the whole file or nothing, and never over one of the `inputs`."""
    document = to_document(model)
    arrays = [
        {"dtype": str(array.dtype), "shape": array.shape, "values": array.ravel().tolist()}
        for array in document.arrays
    ]
    content = {"model": document.values, "arrays": plain_json(arrays)}
    stored = {"kind": MODEL_STAMP, **heading(), "sha256": _digest(content), "content": content}
    with writing(path, OutputKind.MODEL, inputs, force) as stream:
        stream.write(json.dumps(stored, allow_nan=False).encode() + b"\n")


def load_model(path: str | Path) -> PrognosticModel:
    name = Path(path).name
    try:
        check_size(name, Path(path).stat().st_size)
        stored = json.loads(Path(path).read_bytes())
        if stored["kind"] != MODEL_STAMP:
            raise ValueError("it holds something else")
        check_format(name, stored)
        if _digest(stored["content"]) != stored["sha256"]:
            raise ValueError("the checksum is wrong")
        return from_document(PrognosticModel, _document(stored))
    except InputError:
        raise
    except ValidationError as error:
        raise unknown_contents(name, stored) from error
    except OSError as error:
        raise cannot_read(path, error) from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{name} is not a saved trialtool model, or has been changed. Restore it from a copy, or save "
            "the model again."
        ) from error


def _document(stored: dict[str, Any]) -> Document:
    content = stored["content"]
    arrays = [np.array(each["values"], each["dtype"]) for each in content["arrays"]]
    if stored["format"] == 1:  # whose arrays were nested lists
        return format_1.saved_model(content["model"], arrays.__getitem__)
    shapes = [each["shape"] for each in content["arrays"]]
    return Document(
        content["model"], [array.reshape(shape) for array, shape in zip(arrays, shapes, strict=True)]
    )


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
