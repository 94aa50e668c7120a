"""Long short-term memory, with a forget gate and no peepholes.

i  = sigmoid(W_i x + U_i h + b_i)
f  = sigmoid(W_f x + U_f h + b_f)
g  = tanh(W_g x + U_g h + b_g)
o  = sigmoid(W_o x + U_o h + b_o)
c' = f * c + i * g
h' = o * tanh(c')
"""

from kapi_core.engine.cell import Blocks, Cell, Weights, add_product, add_product_backward
from kapi_core.engine.native.maths import sigmoid, tanh
from kapi_core.engine.native.vectors import lanes


class Lstm(Cell):
    gates = ("input", "forget", "candidate", "output")
    states = ("h", "c")
    matrices = ("U_i", "U_f", "U_g", "U_o")
    keep = {"forget": +1}
    chrono = {"input": -1}

    @staticmethod
    def step(gates: Blocks, old: Blocks, new: Blocks, weights: Weights) -> None:
        (i, f, g, o), (h, c), (h_new, c_new) = gates, old, new
        for k in range(4):
            add_product(gates[k], h, weights[k])
        for at in lanes(h):
            i[at] = sigmoid(i[at])
            f[at] = sigmoid(f[at])
        for at in lanes(h):
            g[at] = tanh(g[at])
            o[at] = sigmoid(o[at])
        for at in lanes(h):
            c_new[at] = f[at] * c[at] + i[at] * g[at]
            h_new[at] = o[at] * tanh(c_new[at])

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
        (i, f, g, o), (h, c), (_, c_new) = gates, old, new
        (d_i, d_f, d_g, d_o), (d_h, d_c), (d_h_new, d_c_new) = d_gates, d_old, d_new
        for at in lanes(h):
            shown = tanh(c_new[at])
            d_memory = d_c_new[at] + d_h_new[at] * o[at] * (1 - shown * shown)
            d_i[at] = d_memory * g[at] * i[at] * (1 - i[at])
            d_f[at] = d_memory * c[at] * f[at] * (1 - f[at])
            d_g[at] = d_memory * i[at] * (1 - g[at] * g[at])
            d_o[at] = d_h_new[at] * shown * o[at] * (1 - o[at])
            d_c[at] = d_memory * f[at]
        for k in range(4):
            add_product_backward(d_gates[k], h, weights[k], d_h)
