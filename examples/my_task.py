"""Is the last symbol the same as the first?"""

import numpy as np

from kapi_core import Shape, SyntheticTask


class SameEnds(SyntheticTask):
    symbols: int = 3  # a key of the study

    def shape(self) -> Shape:
        return Shape(inputs=self.symbols, outputs=1, head="binary", tokens=1)

    def sample(
        self, random: np.random.Generator, count: int, length: int
    ) -> tuple[np.ndarray, np.ndarray]:
        inputs = random.integers(0, self.symbols, (count, length))
        return inputs, inputs[:, 0] == inputs[:, -1]

    def baseline(self, length: int) -> float:
        return 1 - 1 / self.symbols  # always answering no
