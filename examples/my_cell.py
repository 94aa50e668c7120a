"""A leaky cell whose gate listens to each unit's own past alone.

u  = sigmoid(W_u x + p * h + b_u)
a  = tanh(W_a x + U h + b_a)
h' = u * h + (1 - u) * a
"""

from typing import Any

from kapi_core import (
    Cell,
    add_product,
    add_product_backward,
    add_scaled,
    add_scaled_backward,
    lanes,
    sigmoid,
    tanh,
)


class MyCell(Cell):
    gates = ("keep", "candidate")
    matrices = ("U",)
    vectors = ("p",)
    keep = {"keep": +1}

    @staticmethod
    def step(gates: Any, old: Any, new: Any, weights: Any) -> None:
        (u, a), (h,), (h_new,), (U, p) = gates, old, new, weights
        add_scaled(u, h, p)
        add_product(a, h, U)
        for at in lanes(h):
            u[at] = sigmoid(u[at])
            a[at] = tanh(a[at])
            h_new[at] = u[at] * h[at] + (1 - u[at]) * a[at]

    @staticmethod
    def backward(
        gates: Any, old: Any, new: Any, weights: Any, d_gates: Any, d_old: Any, d_new: Any
    ) -> None:
        (u, a), (h,), (U, p) = gates, old, weights
        (d_u, d_a), (d_h,), (d_h_new,) = d_gates, d_old, d_new
        for at in lanes(h):
            d_u[at] = d_h_new[at] * (h[at] - a[at]) * u[at] * (1 - u[at])
            d_a[at] = d_h_new[at] * (1 - u[at]) * (1 - a[at] * a[at])
            d_h[at] = d_h_new[at] * u[at]
        add_scaled_backward(d_u, h, p, d_h)
        add_product_backward(d_a, h, U, d_h)
