"""How a training step grows with the sequence's length, and how two jobs share two cores.

python benchmarks/scaling.py
"""

import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from training_step import Row, kapi_runner, quickest

from kapi_core import Architecture, Model, Shape, Training


def by_length() -> None:
    """Untrained, these networks lose their gradient within some hundred steps."""
    print("| Network | Steps | µs a time step | kB a time step |\n|---|--:|--:|--:|")
    for cell, hidden in (("plain", 64), ("lstm", 32)):
        runners, sizes = {}, {}
        kapi_runner(Row("", cell, hidden, 2))(1)  # loads the kernels
        for steps in (100, 1000, 10_000):
            tracemalloc.start()
            runners[str(steps)] = kapi_runner(Row("", cell, hidden, steps))
            sizes[steps] = tracemalloc.get_traced_memory()[0]
            tracemalloc.stop()
        for steps, seconds in zip(sizes, quickest(runners).values(), strict=True):
            micros, kilobytes = 1e6 * seconds / steps, sizes[steps] / steps / 1e3
            print(f"| {cell} {hidden} | {steps:,} | {micros:.1f} | {kilobytes:.0f} |")


def two_jobs() -> None:
    """Whole trainings, validation included, on threads as the workflow runs them."""
    x = np.random.default_rng(0).random((2200, 100, 2), np.float32)

    def job(steps: int, seed: int) -> None:
        model = Model.build(
            Architecture(cell="lstm", hidden=32), Shape(2, 1, "regression"), seed=seed
        )
        model.fit(
            x[200:],
            x[200:, -5, 0],
            validation=(x[:200], x[:200, -5, 0]),
            training=Training(steps=steps),
        )

    def both(threads: int) -> float:
        started = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(partial(job, 1500), (1, 2)))
        return time.perf_counter() - started

    job(1, 0)
    in_turn, together = np.median([(both(1), both(2)) for _ in range(7)], axis=0)
    print(
        f"\nTwo jobs: {in_turn:.2f} s in turn, {together:.2f} s together, {in_turn / together:.2f}x"
    )


if __name__ == "__main__":
    by_length()
    two_jobs()
