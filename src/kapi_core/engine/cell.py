"""What a cell is, and the linear steps that it applies to its own weights."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from kapi_core.engine.native.kernels import inline
from kapi_core.engine.native.maths import add_multiple
from kapi_core.engine.native.multiply import multiply
from kapi_core.engine.native.vectors import fma, lanes

Blocks = tuple[np.ndarray, ...]  # each is [sequences, hidden]


class Weight(NamedTuple):
    value: np.ndarray
    transposed: np.ndarray  # a copy for the backward pass
    gradient: np.ndarray


Weights = tuple[Weight, ...]


class Cell:
    """One step of a recurrence and its derivative; it knows nothing of depth or direction.

    The engine gives each gate its share of the input, W x + b. The cell adds what depends on the
    old state, through weights that it declares, and writes the new state.
    """

    gates: ClassVar[tuple[str, ...]] = ()
    """The blocks that receive W x + b. Probes plot all but the one named "candidate"."""
    saved: ClassVar[tuple[str, ...]] = ()
    """Further blocks, after the gates and zero at first, for values that `backward` needs."""
    states: ClassVar[tuple[str, ...]] = ("h",)
    """The first is the output."""
    matrices: ClassVar[tuple[str, ...]] = ()
    """Weights of hidden x hidden numbers, drawn at random."""
    vectors: ClassVar[tuple[str, ...]] = ()
    """Weights of one number a unit, after the matrices and zero at first."""
    keep: ClassVar[dict[str, int]] = {}
    """The gates that `gate_bias` sets, with the sign that makes the cell keep its state."""
    chrono: ClassVar[dict[str, int]] = {}
    """Further gates, and their signs, that only `gate_bias: chrono` sets."""

    @staticmethod
    def step(gates: Blocks, old: Blocks, new: Blocks, weights: Weights) -> None:
        """Writes `new`, and leaves in `gates` the values that `backward` needs."""
        raise NotImplementedError

    @staticmethod
    def backward(
        gates: Blocks,
        old: Blocks,
        new: Blocks,
        weights: Weights,
        d_gates: Blocks,
        d_old: Blocks,
        d_new: Blocks,
    ) -> None:
        """From `d_new`, writes `d_gates` (for W x + b) and adds to `d_old`, zero at first."""
        raise NotImplementedError


@inline
def add_product(out: np.ndarray, x: np.ndarray, matrix: Any) -> None:
    """out += U x"""
    multiply(out, out, x, matrix.value)


@inline
def add_product_backward(d_out: np.ndarray, x: np.ndarray, matrix: Any, d_x: np.ndarray) -> None:
    """Adds to d_x and to the gradient of U."""
    multiply(d_x, d_x, d_out, matrix.transposed)
    multiply(matrix.gradient, matrix.gradient, x.T, d_out)


@inline
def add_bias(out: np.ndarray, vector: Any) -> None:
    """out += b"""
    for row in range(len(out)):
        add_multiple(out[row], 1.0, vector.value[0])


@inline
def add_bias_backward(d_out: np.ndarray, vector: Any) -> None:
    """Adds to the gradient of b."""
    gradient = vector.gradient[0]
    for at in lanes(gradient):
        summed = gradient[at]
        for row in range(len(d_out)):
            summed += d_out[row][at]
        gradient[at] = summed


@inline
def add_scaled(out: np.ndarray, x: np.ndarray, vector: Any) -> None:
    """out += u * x, unit by unit"""
    for row in range(len(out)):
        for at in lanes(out[row]):
            out[row][at] = fma(x[row][at], vector.value[0][at], out[row][at])


@inline
def add_scaled_backward(d_out: np.ndarray, x: np.ndarray, vector: Any, d_x: np.ndarray) -> None:
    """Adds to d_x and to the gradient of u."""
    add_scaled(d_x, d_out, vector)
    for row in range(len(x)):
        for at in lanes(x[row]):
            vector.gradient[0][at] += d_out[row][at] * x[row][at]
