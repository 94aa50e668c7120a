"""The lesson's one-gate cell: a GRU without its reset gate, whose gate says how much to keep.

u  = sigmoid(W_u x + U_u h + b_u)
a  = tanh(W_a x + U_a h + b_a)
h' = u * h + (1 - u) * a
"""

from kapi_core.engine.cell import Blocks, Cell, Weights, add_product, add_product_backward
from kapi_core.engine.native.maths import sigmoid, tanh
from kapi_core.engine.native.vectors import lanes


class Gated(Cell):
    gates = ("keep", "candidate")
    matrices = ("U_u", "U_a")
    keep = {"keep": +1}

    @staticmethod
    def step(gates: Blocks, old: Blocks, new: Blocks, weights: Weights) -> None:
        (u, a), (h,), (h_new,), (U_u, U_a) = gates, old, new, weights
        add_product(u, h, U_u)
        add_product(a, h, U_a)
        for at in lanes(h):
            u[at] = sigmoid(u[at])
            a[at] = tanh(a[at])
            h_new[at] = u[at] * h[at] + (1 - u[at]) * a[at]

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
        (u, a), (h,), (U_u, U_a) = gates, old, weights
        (d_u, d_a), (d_h,), (d_h_new,) = d_gates, d_old, d_new
        for at in lanes(h):
            d_u[at] = d_h_new[at] * (h[at] - a[at]) * u[at] * (1 - u[at])
            d_a[at] = d_h_new[at] * (1 - u[at]) * (1 - a[at] * a[at])
            d_h[at] = d_h_new[at] * u[at]
        add_product_backward(d_u, h, U_u, d_h)
        add_product_backward(d_a, h, U_a, d_h)
