"""Multiplicative attention of a decoder over its encoder, computed after the decoder's scan.

weights = softmax over source steps s of  query . key_s
context = sum over s of  weights_s * memory_s
"""

from typing import NamedTuple

import numpy as np

from kapi_core.engine.graph import Graph, Tensor
from kapi_core.engine.native.kernels import Kernel
from kapi_core.engine.native.maths import add_multiple, clear, dot, softmax
from kapi_core.engine.packing import Packing


class _Operands(NamedTuple):
    queries: np.ndarray
    keys: np.ndarray
    memory: np.ndarray
    context: np.ndarray
    weights: np.ndarray


@Kernel
def _attention(target: Packing, source: Packing, x: _Operands) -> None:
    for row in range(target.rows[0]):
        rank = source.rank[target.slot[row]]
        weights = x.weights[row, : source.length[rank]]
        for s in range(len(weights)):
            weights[s] = dot(x.queries[row], x.keys[source.offsets[s] + rank])
        softmax(weights, weights, 1.0)
        clear(x.context[row])
        for s in range(len(weights)):
            add_multiple(x.context[row], weights[s], x.memory[source.offsets[s] + rank])


@Kernel
def _attention_backward(target: Packing, source: Packing, x: _Operands, d: _Operands) -> None:
    for row in range(target.rows[0]):
        rank = source.rank[target.slot[row]]
        weights, d_weights = x.weights[row, : source.length[rank]], d.weights[0]
        for s in range(len(weights)):
            d_weights[s] = dot(d.context[row], x.memory[source.offsets[s] + rank])
        expected = dot(weights, d_weights)
        for s in range(len(weights)):
            at, d_score = source.offsets[s] + rank, weights[s] * (d_weights[s] - expected)
            add_multiple(d.memory[at], weights[s], d.context[row])
            add_multiple(d.keys[at], d_score, x.queries[row])
            add_multiple(d.queries[row], d_score, x.keys[at])


def attend(
    graph: Graph, target: Packing, source: Packing, queries: Tensor, keys: Tensor, memory: Tensor
) -> tuple[Tensor, np.ndarray]:
    """The context for each of the decoder's rows, and its weights over the source's steps."""
    context, steps = graph.like(queries, memory.width), len(source.offsets) - 1
    weights = graph.zeros(len(queries.value), steps)
    values = _Operands(queries.value, keys.value, memory.value, context.value, weights)
    graph.add(_attention, target, source, values)

    @graph.on_backward
    def _() -> None:
        gradients = [graph.gradient(tensor) for tensor in (queries, keys, memory, context)]
        scratch = graph.zeros(1, steps)
        graph.add(
            _attention_backward, target, source, values, _Operands._make([*gradients, scratch])
        )

    return context, weights
