"""One pair of architectures at one length: from its test to an interval and a verdict."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, copysign, floor, hypot, inf, isclose, isinf, log, log10, sqrt, ulp
from statistics import NormalDist

import numpy as np
from scipy.special import betaincinv, stdtrit

from kapi_core.verdicts.rules import Rules, equivalence_margin, fewest_seeds, gap, smallest_p

POWER = 0.8
MOST_SEEDS = 1_000_000  # an estimate beyond this is no advice


def exact_interval(solved: int, seeds: int, alpha: float) -> tuple[float, float]:
    """Clopper and Pearson's (1934) interval for k solved of n, from beta quantiles.

    low = B(alpha/2; k, n - k + 1), high = B(1 - alpha/2; k + 1, n - k)
    """
    failed = seeds - solved
    low = float(betaincinv(solved, failed + 1, alpha / 2)) if solved else 0.0
    high = float(betaincinv(solved + 1, failed, 1 - alpha / 2)) if failed else 1.0
    return low, high


@dataclass(frozen=True)
class Sample:
    """One architecture's scores, a stand-in taking the place of each diverged run."""

    scores: np.ndarray
    finished: int

    @property
    def seeds(self) -> int:
        return len(self.scores)

    @cached_property
    def mean(self) -> float:
        first = self.scores.min()  # measured from here, equal scores have exactly their mean
        return float(first + np.sort(self.scores - first).mean())

    @cached_property
    def deviation(self) -> float:
        """The standard deviation, by a sum that a huge loss cannot overflow."""
        spread = np.hypot.reduce(np.sort(self.scores - self.mean))
        return float(abs(spread)) / sqrt(max(1, self.seeds - 1))

    @property
    def error(self) -> float:
        return self.deviation / sqrt(self.seeds)


@dataclass(frozen=True)
class Comparison:
    a: Sample
    b: Sample
    baseline: float
    rules: Rules

    @property
    def difference(self) -> float:
        return self.a.mean - self.b.mean

    @property
    def margin(self) -> float | None:
        return equivalence_margin(self.rules, self.baseline)

    @property
    def seeds(self) -> int:
        return min(self.a.seeds, self.b.seeds)

    @property
    def all_diverged(self) -> bool:
        return self.a.finished + self.b.finished == 0

    def too_few_seeds(self, level: float) -> bool:
        return smallest_p(self.a.seeds, self.b.seeds) > level

    def interval(self, critical_t: float, level: float, significant: bool) -> tuple[float, float]:
        """An interval for the difference that leaves out zero exactly when the test rejects.

        Its core is difference +- critical_t * standard error, with the permutation test's own
        critical value (Pauly, Asendorf and Konietschke 2016). Tied and bimodal scores make that
        too narrow, so it is widened to Welch's interval and to what rare outcomes could hide,
        except where that would carry a winner's interval across zero.
        """
        if isinf(critical_t) and not significant:
            return -inf, inf
        difference, hidden = self.difference, self._hidden_difference()
        error = float(np.hypot(self.a.error, self.b.error))
        core = critical_t * error if error else 0.0
        if isclose(core, abs(difference)):  # the observed split is the critical one
            core = abs(difference)
        half = max(core, self._welch_half_width(error, level))
        if not significant:
            below, above = (max(half, doubt) for doubt in self._doubt_from_rates())
            return min(difference - below, -hidden) + 0.0, max(difference + above, hidden)
        size, half = abs(difference), max(half, hidden)
        near = size - half if size > half else max(size - core, ulp(size))
        low, high = sorted(copysign(end, difference) for end in (near, size + half))
        return low, high

    def verdict(self, low: float, high: float) -> str:
        """The verdict on an interval from enough seeds."""
        # First, since a win among networks that learnt nothing would mislead.
        if self._at_baseline(self.a) and self._at_baseline(self.b):
            return "both_at_baseline"
        if low > 0 or high < 0:
            return "a_better" if self.rules.sign * self.difference > 0 else "b_better"
        if self.margin is not None and max(-low, high) <= self.margin:
            return "equivalent"
        return "undecided"

    def seeds_needed(self, comparisons: int, level: float) -> int | None:
        """About how many seeds a side would decide, if means and spreads stayed as they are.

        n = (z(1 - level/2) + z(0.8))^2 (var a + var b) / distance^2 + z(1 - level/2)^2 / 4
        (Guenther 1981), the distance being from the difference to zero or to the margin.
        """
        fewest = max(fewest_seeds(comparisons, self.rules.alpha), self.seeds + 1)
        if self.seeds < 2:
            return fewest
        z_level, z_power = map(NormalDist().inv_cdf, (1 - level / 2, POWER))
        noise = (z_level + z_power) * float(np.hypot(self.a.deviation, self.b.deviation))

        def to_resolve(distance: float) -> float:
            ratio = noise / distance if distance > 0 else inf
            return ratio * ratio + z_level**2 / 4

        size = abs(self.difference)
        needed = to_resolve(size)
        if self.margin:
            to_equivalence = max(to_resolve(self.margin - size), self._seeds_to_see(self.margin))
            needed = min(needed, to_equivalence)
        return _two_digits(max(needed, fewest)) if needed <= MOST_SEEDS else None

    def _welch_half_width(self, error: float, level: float) -> float:
        """t(1 - level/2) * error, with Satterthwaite's degrees of freedom."""
        if error == 0:
            return 0.0
        freedom = 1 / sum((side.error / error) ** 4 / (side.seeds - 1) for side in (self.a, self.b))
        return float(stdtrit(freedom, 1 - level / 2)) * error

    def _jump(self) -> float:
        """How far a run's score moves when a synthetic task goes from unsolved to solved."""
        return (gap(self.rules, self.baseline) or 0.0) if self.rules.synthetic else 0.0

    def _hidden_difference(self) -> float:
        """n seeds may all miss an outcome as common as 1 - alpha^(1/n): the rule of three."""
        return (1 - self.rules.alpha ** (1 / self.seeds)) * self._jump()

    def _doubt_from_rates(self) -> tuple[float, float]:
        """How far below and above the difference the two modes' uncertain shares could put it.

        One failure in 30 is consistent with 15%, though its standard error suggests 10%. So each
        side's exact one-sided bounds are combined as squares (Newcombe 1998), then scaled by the
        distance between the modes.
        """
        if not (jump := self._jump()):
            return 0.0, 0.0
        middle = self.baseline + self.rules.sign * jump / 2
        pooled = np.sort(np.concatenate([self.a.scores, self.b.scores]))
        lower, upper = pooled[pooled <= middle], pooled[pooled > middle]
        if not (len(lower) and len(upper)):
            return 0.0, 0.0
        doubts = []
        for side in (self.a, self.b):
            count = int((side.scores > middle).sum())
            low, high = exact_interval(count, side.seeds, 2 * self.rules.alpha)
            doubts.append((count / side.seeds - low, high - count / side.seeds))
        (down_a, up_a), (down_b, up_b) = doubts
        distance = float(upper.mean() - lower.mean())
        return distance * hypot(down_a, up_b), distance * hypot(up_a, down_b)

    def _seeds_to_see(self, margin: float) -> float:
        """The seeds at which the hidden difference shrinks to `margin`."""
        jump = self._jump()
        return log(self.rules.alpha) / float(np.log1p(-margin / jump)) if margin < jump else 0.0

    def _at_baseline(self, side: Sample) -> bool:
        """Whether two one-sided t tests (Schuirmann 1987) put the mean within the margin."""
        if self.margin is None:
            return False
        doubt = float(stdtrit(side.seeds - 1, 1 - self.rules.alpha)) * side.error
        return abs(side.mean - self.baseline) + doubt <= self.margin


def _two_digits(count: float) -> int:
    unit = 10 ** max(0, floor(log10(count)) - 1)
    return int(ceil(count / unit) * unit)
