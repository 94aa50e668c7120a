"""The plain (Elman) cell.

h' = tanh(W x + U h + b)
"""

from kapi_core.engine.cell import Blocks, Cell, Weights, add_product, add_product_backward
from kapi_core.engine.native.maths import tanh
from kapi_core.engine.native.vectors import lanes


class Plain(Cell):
    gates = ("candidate",)
    matrices = ("U",)

    @staticmethod
    def step(gates: Blocks, old: Blocks, new: Blocks, weights: Weights) -> None:
        (a,), (h,), (h_new,), (U,) = gates, old, new, weights
        add_product(a, h, U)
        for at in lanes(h):
            h_new[at] = tanh(a[at])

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
        (h,), (h_new,), (U,) = old, new, weights
        (d_a,), (d_h,), (d_h_new,) = d_gates, d_old, d_new
        for at in lanes(h):
            d_a[at] = d_h_new[at] * (1 - h_new[at] * h_new[at])
        add_product_backward(d_a, h, U, d_h)
