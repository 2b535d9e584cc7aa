import random

import numpy as np
import pytest

from rejoinder.telemetry.intervals import Rate, detectable, paired, unpaired

RUNS = 20_000


def clear_share(cases, repeats, rate, change=0.0):
    """Cases differ in how hard they are. A change falls on them in proportion to their room."""
    chance = np.random.default_rng(1)
    before = chance.beta(3 * rate, 3 * (1 - rate), (RUNS, cases))
    after = before + (1 - before) * change / (1 - rate)
    runs = (chance.binomial(repeats, after) - chance.binomial(repeats, before)) / repeats
    return sum(bool(paired(differences, 1 / repeats).sign) for differences in runs.tolist()) / RUNS


@pytest.mark.parametrize(
    ("cases", "repeats", "rate", "least"),
    [
        (5, 1, 0.5, 0),
        (10, 3, 0.3, 0.01),
        (30, 1, 0.5, 0.025),
        (50, 3, 0.3, 0.03),
        (100, 1, 0.2, 0.03),
    ],
)
def test_identical_prompts_are_called_different_at_most_one_time_in_twenty(
    cases, repeats, rate, least
):
    assert least <= clear_share(cases, repeats, rate) <= 0.05


@pytest.mark.parametrize(("cases", "repeats"), [(20, 1), (50, 1), (30, 3)])
def test_the_stated_difference_is_detected_about_four_times_in_five(cases, repeats):
    assert 0.75 <= clear_share(cases, repeats, 0.25, detectable(cases, repeats, 0.25)) <= 0.95


def test_equal_sides_of_a_split_are_called_different_at_most_one_time_in_twenty():
    chance = random.Random(1)

    def side():
        return Rate(count=sum(chance.random() < 0.3 for _ in range(60)), total=60)

    assert 0.03 <= sum(bool(unpaired(side(), side()).sign) for _ in range(RUNS)) / RUNS <= 0.05


def test_few_cases_prove_nothing():
    assert paired([1, 1, 1, 1], 1).sign == 0
    assert detectable(4, 100, 0.3) is None
    agreeing = paired([0] * 10, 1)
    assert agreeing.low < -0.1 < 0.1 < agreeing.high
    assert str(Rate(count=0, total=10)) == "0% (0 of 10; 0% to 29%)"
