"""The minimal GRU: gate and candidate see only the input, and the candidate is linear.

z  = sigmoid(W_z x + b_z)
a  = W_a x + b_a
h' = (1 - z) * h + z * a
"""

from kapi_core.engine.cell import Blocks, Cell, Weights
from kapi_core.engine.native.maths import sigmoid
from kapi_core.engine.native.vectors import lanes


class MinGru(Cell):
    gates = ("update", "candidate")
    keep = {"update": -1}

    @staticmethod
    def step(gates: Blocks, old: Blocks, new: Blocks, weights: Weights) -> None:
        (z, a), (h,), (h_new,) = gates, old, new
        for at in lanes(h):
            z[at] = sigmoid(z[at])
            h_new[at] = (1 - z[at]) * h[at] + z[at] * a[at]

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
        (z, a), (h,) = gates, old
        (d_z, d_a), (d_h,), (d_h_new,) = d_gates, d_old, d_new
        for at in lanes(h):
            d_z[at] = d_h_new[at] * (a[at] - h[at]) * z[at] * (1 - z[at])
            d_a[at] = d_h_new[at] * z[at]
            d_h[at] = d_h_new[at] * (1 - z[at])
