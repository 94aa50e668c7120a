"""The gated recurrent unit, with the reset gate before the matrix (`reset: before`).

z  = sigmoid(W_z x + U_z h + b_z)
r  = sigmoid(W_r x + U_r h + b_r)
a  = tanh(W_a x + U_a (r * h) + b_a)
h' = (1 - z) * h + z * a

Here z writes. Some texts say in words that z near 1 keeps, beside this very equation; kapi follows
the equation, so a positive `gate_bias` lowers b_z.
"""

from kapi_core.engine.cell import Blocks, Cell, Weights, add_product, add_product_backward
from kapi_core.engine.native.maths import sigmoid, tanh
from kapi_core.engine.native.vectors import lanes


class Gru(Cell):
    gates = ("update", "reset", "candidate")
    saved = ("r * h",)
    matrices = ("U_z", "U_r", "U_a")
    keep = {"update": -1}

    @staticmethod
    def step(gates: Blocks, old: Blocks, new: Blocks, weights: Weights) -> None:
        (z, r, a, rh), (h,), (h_new,), (U_z, U_r, U_a) = gates, old, new, weights
        add_product(z, h, U_z)
        add_product(r, h, U_r)
        for at in lanes(h):
            z[at] = sigmoid(z[at])
            r[at] = sigmoid(r[at])
            rh[at] = r[at] * h[at]
        add_product(a, rh, U_a)
        for at in lanes(h):
            a[at] = tanh(a[at])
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
        (z, r, a, rh), (h,), (U_z, U_r, U_a) = gates, old, weights
        (d_z, d_r, d_a, d_rh), (d_h,), (d_h_new,) = d_gates, d_old, d_new
        for at in lanes(h):
            d_z[at] = d_h_new[at] * (a[at] - h[at]) * z[at] * (1 - z[at])
            d_a[at] = d_h_new[at] * z[at] * (1 - a[at] * a[at])
        add_product_backward(d_a, rh, U_a, d_rh)
        for at in lanes(h):
            d_r[at] = d_rh[at] * h[at] * r[at] * (1 - r[at])
            d_h[at] = d_h_new[at] * (1 - z[at]) + d_rh[at] * r[at]
        add_product_backward(d_z, h, U_z, d_h)
        add_product_backward(d_r, h, U_r, d_h)
