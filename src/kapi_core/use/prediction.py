"""Sends a user's file to the reader and writer for the model's kind of task."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from kapi_core.errors import KapiError

if TYPE_CHECKING:
    import pandas as pd

    from kapi_core.model import Model

KINDS = sorted(
    {file.stem for file in (Path(__file__).parent / "kinds").glob("*.py")} - {"__init__"}
)


@dataclass(frozen=True)
class Request:
    """A file to predict from. What is None is read as the study's data was."""

    path: Path
    beam: int = 1
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None


def predict_file(model: "Model", request: Request) -> "pd.DataFrame | str":
    """A table, or the whole text of a file."""
    if model.kind == "text":
        raise KapiError("a language model writes text of its own; use `kapi sample`")
    if model.kind not in KINDS:
        raise KapiError(
            f"`kapi predict` is for models of the kinds {', '.join(KINDS)}; "
            "use this one from Python, with kapi_core.Model.load"
        )
    if request.beam > 1 and not model.blueprint.shape.decoder:
        raise KapiError(f"--beam is for models with a decoder, and a {model.kind} model has none")
    return import_module(f"{__package__}.kinds.{model.kind}").predict(model, request)
