"""How sure a rate or a difference is. docs/lab.md gives the methods and their simulated errors."""

from collections.abc import Sequence
from math import hypot, sqrt

from pydantic import computed_field

from rejoinder.schema import Schema

# Not 1.96: with whole counts, that calls equal things different a little over 5% of the time.
Z = 2.0
POWER_Z = 0.84  # four times in five
FEWEST_PAIRS = 5


class Rate(Schema):
    """A count out of a total, with its interval."""

    count: int
    total: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share(self) -> float | None:
        return self.count / self.total if self.total else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.share or 0, self.total)

    def __str__(self) -> str:
        if self.share is None:
            return "none yet"
        low, high = self.interval
        return f"{self.share:.0%} ({self.count:,} of {self.total:,}; {low:.0%} to {high:.0%})"


class Difference(Schema):
    """The second of two figures less the first, with its interval."""

    mean: float
    low: float | None = None  # None where there is too little to go by
    high: float | None = None

    @property
    def sign(self) -> int:
        """0 is no clear difference."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)


def wilson(share: float, total: int) -> tuple[float, float]:
    if not total:
        return 0, 1
    centre, spread = total * share + Z**2 / 2, Z * sqrt(total * share * (1 - share) + Z**2 / 4)
    low, high = ((centre + side) / (total + Z**2) for side in (-spread, spread))
    return max(0, min(low, share)), min(1, max(high, share))


def paired(differences: Sequence[float], step: float = 0) -> Difference:
    """One for each case. For a share, `step` is the least that a case can change by: half a case
    of that size is added each way, so that agreeing on a few cases proves nothing."""
    count, total = len(differences), sum(differences)
    if count < FEWEST_PAIRS:
        return Difference(mean=total / count if count else 0)
    weight = count + bool(step)
    centre = total / weight
    squares = sum((each - centre) ** 2 for each in differences) + bool(step) * (step**2 + centre**2)
    margin = _student(count - 1) * sqrt(squares / (weight - 1) / weight)
    bound = 1 if step else float("inf")
    return Difference(
        mean=total / count, low=max(-bound, centre - margin), high=min(bound, centre + margin)
    )


def unpaired(first: Rate, second: Rate) -> Difference:
    """Newcombe's interval, from the two Wilson intervals."""
    a, b = first.share or 0, second.share or 0
    if min(first.total, second.total) < FEWEST_PAIRS:
        return Difference(mean=b - a)
    (a_low, a_high), (b_low, b_high) = first.interval, second.interval
    below, above = hypot(b - b_low, a_high - a), hypot(b_high - b, a - a_low)
    return Difference(mean=b - a, low=b - a - below, high=b - a + above)


def detectable(cases: int, repeats: int, rate: float) -> float | None:
    """The smallest change of a rate near this one that a paired run finds four times in five."""
    if cases < FEWEST_PAIRS:
        return None
    rate = min(rate, 1 - rate)
    for points in range(1, 101):
        change = points / 100
        base = min(rate, 1 - change)
        variance = (base * (1 - base) + (base + change) * (1 - base - change)) / repeats
        # As `paired` would see it. A change is taken to fall unevenly on the cases.
        error = sqrt((variance + change**2 / 4 + (1 / repeats**2 + change**2) / cases) / cases)
        if change * cases / (cases + 1) >= (_student(cases - 1) + POWER_Z) * error:
            return change
    return None


def _student(freedom: int) -> float:
    """The t quantile that matches Z, by Fisher's series."""
    return Z + (Z**3 + Z) / (4 * freedom) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * freedom**2)
