"""The gated recurrent unit, with the reset gate after the matrix (`reset: after`), as in PyTorch.

z  = sigmoid(W_z x + U_z h + b_z)
r  = sigmoid(W_r x + U_r h + b_r)
a  = tanh(W_a x + b_a + r * (U_a h + b_h))
h' = (1 - z) * h + z * a

PyTorch's z is this 1 - z, which is the same gate with its weights negated.
"""

from kapi_core.engine.cell import (
    Blocks,
    Cell,
    Weights,
    add_bias,
    add_bias_backward,
    add_product,
    add_product_backward,
)
from kapi_core.engine.native.maths import sigmoid, tanh
from kapi_core.engine.native.vectors import lanes


class GruAfter(Cell):
    gates = ("update", "reset", "candidate")
    saved = ("U_a h + b_h",)
    matrices = ("U_z", "U_r", "U_a")
    vectors = ("b_h",)
    keep = {"update": -1}

    @staticmethod
    def step(gates: Blocks, old: Blocks, new: Blocks, weights: Weights) -> None:
        (z, r, a, uh), (h,), (h_new,), (U_z, U_r, U_a, b_h) = gates, old, new, weights
        add_product(z, h, U_z)
        add_product(r, h, U_r)
        add_product(uh, h, U_a)
        add_bias(uh, b_h)
        for at in lanes(h):
            z[at] = sigmoid(z[at])
            r[at] = sigmoid(r[at])
        for at in lanes(h):
            a[at] = tanh(a[at] + r[at] * uh[at])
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
        (z, r, a, uh), (h,), (U_z, U_r, U_a, b_h) = gates, old, weights
        (d_z, d_r, d_a, d_uh), (d_h,), (d_h_new,) = d_gates, d_old, d_new
        for at in lanes(h):
            d_z[at] = d_h_new[at] * (a[at] - h[at]) * z[at] * (1 - z[at])
            d_a[at] = d_h_new[at] * z[at] * (1 - a[at] * a[at])
            d_r[at] = d_a[at] * uh[at] * r[at] * (1 - r[at])
            d_uh[at] = d_a[at] * r[at]
            d_h[at] = d_h_new[at] * (1 - z[at])
        add_product_backward(d_z, h, U_z, d_h)
        add_product_backward(d_r, h, U_r, d_h)
        add_product_backward(d_uh, h, U_a, d_h)
        add_bias_backward(d_uh, b_h)
