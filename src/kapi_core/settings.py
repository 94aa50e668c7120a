"""An architecture and its training, as a study or a notebook states them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from kapi_core.cells.catalogue import BUILT_IN
from kapi_core.errors import suggestion
from kapi_core.plugins import is_plugin, plugin_file

MOST_PARAMETERS = 200_000_000
CELLS = [name for name in BUILT_IN if name != "gru_after"]  # that one is `reset: after`


def _not_a_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}")
    return value


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    """Relative paths start at the study file."""
    path = (info.context or {}).get("folder", Path.cwd()) / path.expanduser()
    if not path.is_file():
        raise ValueError(
            f"{path} is a folder, not a file" if path.is_dir() else f"no such file: {path}"
        )
    return path.resolve()


def resolve_plugin(reference: str, info: ValidationInfo) -> str:
    return f"{_existing_file(plugin_file(reference), info)}:{reference.rpartition(':')[2]}"


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"{value} is listed twice")
        seen.add(value)
    return values


_NUMBER = BeforeValidator(_not_a_truth_value)
Whole = Annotated[int, Field(ge=0), _NUMBER]
Count = Annotated[int, Field(ge=1), _NUMBER]
Real = Annotated[float, Field(allow_inf_nan=False), _NUMBER]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), _NUMBER]
DataFile = Annotated[Path, AfterValidator(_existing_file)]
Names = Annotated[tuple[str, ...], BeforeValidator(as_list, json_schema_input_type=str | list[str])]
Rates = Annotated[
    tuple[Positive, ...],
    Field(min_length=1, max_length=32),
    AfterValidator(distinct),
    BeforeValidator(as_list, json_schema_input_type=float | list[float]),
]


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(f"unknown key; {suggestion(key, known)}")
        self.key = key


class Settings(BaseModel):
    """A part of a study. It cannot be changed, and refuses keys that it does not know."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise UnknownKeyError(str(key), list(cls.model_fields))
        choices = {key for key in given if get_origin(cls.model_fields[key].annotation) is Literal}
        return {
            key: value.lower() if key in choices and isinstance(value, str) else value
            for key, value in given.items()
            if value is not None
        }


class Training(Settings):
    """How to train. What is left out takes the protocol's or the task's default."""

    protocol: Literal["standard", "lesson"] = "standard"
    epochs: Annotated[Count, Field(le=100_000)] | None = None
    steps: Annotated[Count, Field(le=20_000_000)] | None = None
    learning_rate: Rates = (0.01,)
    optimizer: Literal["adam", "sgd"] = "adam"
    schedule: Literal["cosine", "linear", "constant"] = "cosine"
    batch_size: Annotated[Count, Field(le=4096)] = 32
    clip: Annotated[Real, Field(ge=0)] = 1.0
    patience: Count | None = None
    truncate: Count | None = None
    precision: Literal["float32", "float64"] = "float32"
    twins: Annotated[Whole, Field(le=1000)] = 0

    @model_validator(mode="after")
    def _one_duration(self) -> Self:
        if self.epochs and self.steps:
            raise ValueError("give epochs or steps, not both")
        return self

    def over(self, defaults: "Training") -> "Training":
        """These settings, with `defaults` for those that were not given."""
        given = self.model_dump(exclude_unset=True)
        replaced = {"epochs", "steps"} if self.epochs or self.steps else set()
        return Training(**defaults.model_dump(exclude_unset=True, exclude=replaced) | given)


LESSON_TRAINING = Training(
    protocol="lesson",
    epochs=30,
    learning_rate=(0.05,),
    optimizer="sgd",
    schedule="constant",
    batch_size=1,
    clip=0,
    precision="float64",
)


class Architecture(Settings):
    """A network. Its size is `hidden` units, or as many as come nearest to `budget` parameters."""

    cell: str
    hidden: Annotated[Count, Field(le=8192)] | None = None
    budget: Annotated[Count, Field(le=MOST_PARAMETERS)] | None = None
    layers: Annotated[Count, Field(le=32)] = 1
    bidirectional: bool = False
    gate_bias: Annotated[Real, Field(ge=-50, le=50)] | Literal["chrono"] = 1.0
    reset: Literal["before", "after"] = "before"
    embedding: Annotated[Count, Field(le=8192)] | None = None
    dropout: Annotated[Real, Field(ge=0, lt=1)] = 0.0
    attention: bool = False
    training: Training = Training()

    @field_validator("cell")
    @classmethod
    def _known_cell(cls, cell: str, info: ValidationInfo) -> str:
        if is_plugin(cell):
            return resolve_plugin(cell, info)
        if cell.lower() not in CELLS:
            raise ValueError(f"unknown cell '{cell}'; {suggestion(cell, [*CELLS, 'file.py:Name'])}")
        return cell.lower()

    @field_validator("gate_bias", mode="wrap")
    @classmethod
    def _number_or_chrono(cls, bias: Any, validate: Any) -> Any:
        try:
            return validate(bias.lower() if isinstance(bias, str) else bias)
        except ValidationError as error:
            raise ValueError(f"must be a number from -50 to 50, or chrono, not {bias!r}") from error

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.hidden is None) == (self.budget is None):
            raise ValueError("give either hidden (units) or budget (parameters)")
        if self.reset == "after" and self.cell != "gru":
            raise ValueError("reset is for the gru cell only")
        if self.gate_bias != 1 and self.cell == "plain":
            raise ValueError("gate_bias needs a gate, and the plain cell has none")
        return self

    @property
    def cell_name(self) -> str:
        """The name of the cell's code."""
        return "gru_after" if self.reset == "after" else self.cell

    @property
    def portable_cell(self) -> str:
        """A user's `file.py:Name` without its folder."""
        return Path(self.cell).name
