"""The form in which tasks hand data to the engine. It needs NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Head = Literal["binary", "softmax", "regression"]
UNSCORED = -1  # a class target that no loss or metric sees; for real targets that is NaN
BOUNDARY = 0  # the token that starts and ends what a decoder writes


@dataclass(frozen=True)
class Sequences:
    """Sequence i is `values[starts[i] : starts[i] + lengths[i]]`.

    Sequences may overlap, so windows over a long series take no memory of their own. A row of
    `values` is one step: reals, or token numbers whose look-ups are summed (-1 for none).
    """

    values: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.ascontiguousarray(self.values))
        for name in ("starts", "lengths"):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), np.int64))
        if self.values.ndim != 2 or self.starts.shape != self.lengths.shape:
            raise ValueError("values must be [steps, width], with one start for each length")
        if len(self) and (self.lengths.min() < 1 or self.starts.min() < 0):
            raise ValueError("every sequence needs at least one step")
        if len(self) and (self.starts + self.lengths).max() > len(self.values):
            raise ValueError("a sequence ends beyond the values")

    @classmethod
    def of(cls, sequences: Sequence[np.ndarray] | np.ndarray) -> "Sequences":
        """From arrays of [steps, width] or of [steps], or from one array with a row for each."""
        if isinstance(sequences, np.ndarray) and sequences.ndim > 1:
            lengths = np.full(len(sequences), sequences.shape[1])
            values = sequences.reshape(lengths.sum(), -1)
        else:
            lengths = np.array([len(sequence) for sequence in sequences])
            values = np.concatenate(sequences).reshape(lengths.sum(), -1)
        return cls(values, np.cumsum(lengths) - lengths, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def longest(self) -> int:
        return int(self.lengths.max(initial=1))

    def pick(self, which: np.ndarray | slice) -> "Sequences":
        return Sequences(self.values, self.starts[which], self.lengths[which])

    def last(self, steps: int | None) -> "Sequences":
        """Only the last `steps` of each sequence."""
        lengths = self.lengths if steps is None else np.minimum(self.lengths, steps)
        return Sequences(self.values, self.starts + self.lengths - lengths, lengths)

    def split(self, aligned: np.ndarray) -> list[np.ndarray]:
        """Each sequence's part of an array that has a row for each row of `values`."""
        return [aligned[at : at + n] for at, n in zip(self.starts, self.lengths, strict=True)]


@dataclass(frozen=True)
class Examples:
    """Inputs and what to predict from them.

    `targets` holds class numbers, or rows of reals. It has one entry for each sequence or, for
    outputs at every step, one for each row of the values (the decoder's, if there is one).
    """

    inputs: Sequences
    targets: np.ndarray | None = None
    decoder: Sequences | None = None
    """What the decoder reads: BOUNDARY, then the true tokens but the last."""
    carried: bool = False
    """Each sequence continues the one before it, and starts from its last state."""

    def __len__(self) -> int:
        return len(self.inputs)


@dataclass(frozen=True)
class Shape:
    """What a task demands of a network."""

    inputs: int
    """Reals in a step, or the size of the vocabulary."""
    outputs: int
    head: Head
    tokens: int = 0
    """Tokens in a step; 0 for real inputs."""
    per_step: bool = False
    decoder: bool = False


@dataclass(frozen=True)
class Predictions:
    outputs: np.ndarray
    """The likeliest classes, or the predicted reals, laid out as the targets are."""
    loss: float
    """Mean cross-entropy in nats, or mean squared error; NaN without targets."""
