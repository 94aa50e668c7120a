"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

StudyFile = Annotated[Path, typer.Argument(help="The study, a YAML file.")]
ModelSource = Annotated[
    Path,
    typer.Argument(help="A model file; or a study file or results folder, for its best model."),
]
OwnCell = Annotated[
    str | None, typer.Option("--cell", help="file.py:Name, if the model uses a cell of your own.")
]
