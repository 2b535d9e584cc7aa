"""What an experiment's cells add up to. The unit is the case: its repeats are averaged first."""

import random
from collections import Counter, defaultdict
from statistics import fmean
from typing import Any, NamedTuple

from rejoinder.lab.measures import MEASURES, VIOLATIONS
from rejoinder.lab.records import Experiment
from rejoinder.models.prices import total
from rejoinder.models.spending import dollars
from rejoinder.records.cases import Case, Cell
from rejoinder.shapes import Shape
from rejoinder.telemetry.intervals import FEWEST_PAIRS, Difference, Rate, paired, wilson

MOSTLY = 0.8
CHOSEN_FAILURES = (
    " These posts were chosen as failures, which flatters any change: "
    "confirm it on a set of any drafts."
)
UNCLEAR = "no clear difference"


class Score(Shape):
    mean: float
    outputs: int
    interval: tuple[float, float] | None  # of a share


class Summary(Shape):
    prompt: str
    title: str
    model: str
    outputs: int
    errors: int
    reused: int
    violation_rate: float | None  # None when there is no output
    by_rule: dict[str, int]
    scores: dict[str, Score]
    cost: float | None  # of the outputs and judgements that this run paid for
    grades: dict[str, int]  # by verdict

    def rows(self) -> dict[str, str]:
        """For people, by title."""
        rows = {
            "Outputs": f"{self.outputs:,} ({self.reused:,} reused)",
            "Errors": f"{self.errors:,}",
        }
        for name, score in self.scores.items():
            measure, about = MEASURES[name], ""
            if score.interval:
                count, (low, high) = round(score.mean * score.outputs), score.interval
                about = f" ({count:,} of {score.outputs:,}; {low:.0%} to {high:.0%})"
            rows[measure.title] = measure.shown(score.mean) + about
        rows["Spent"] = "unknown" if self.cost is None else dollars(self.cost)
        return rows | (
            {"Grading errors": f"{self.grades.get('error', 0):,}"} if self.grades else {}
        )


class Contrast(Difference):
    cases: int
    first: float
    second: float
    verdict: str


class Setback(Shape):
    case_id: str
    post: str
    why: str


class Comparison(Shape):
    first: int
    second: int
    verdict: str
    measures: dict[str, Contrast]
    worse: list[Setback]


class BlindPair(NamedTuple):
    key: str
    case: Case
    cells: list[Cell]  # in an order that gives nothing away


class Results:
    def __init__(self, experiment: Experiment, cases: list[Case], cells: list[Cell]) -> None:
        self.experiment, self.cases = experiment, cases
        self._cells: dict[tuple[str, int], list[Cell]] = defaultdict(list)
        posts: dict[object, list[Case]] = defaultdict(list)
        for case in cases:
            posts[case.post.text, case.post.point, case.post.platform].append(case)
        self._units = list(posts.values())  # a post that is there twice is no second witness
        for cell in sorted(cells, key=lambda cell: cell.repeat):
            self._cells[cell.case_id, cell.arm].append(cell)

    def cells(self, case: Case, arm: int) -> list[Cell]:
        return self._cells[case.id, arm]

    @property
    def unfinished(self) -> int:
        """Cells that are yet to be run or judged, or that failed."""
        arms = range(len(self.experiment.arms))
        cells = [cell for arm in arms for cell in self._column(arm) if not cell.error]
        done = sum(bool(cell.grade) or not self.experiment.rubric for cell in cells)
        return len(self.cases) * len(arms) * self.experiment.repeats - done

    @property
    def errors(self) -> Counter[str]:
        cells = (cell for arm, _ in enumerate(self.experiment.arms) for cell in self._column(arm))
        return Counter(cell.error for cell in cells if cell.error)

    def summary(self, arm: int) -> Summary:
        cells, about = self._column(arm), self.experiment.arms[arm]
        scores = {name: score for name in MEASURES if (score := self._score(name, arm))}
        rules = Counter(rule for cell in cells for rule in {v.rule for v in cell.violations})
        return Summary(
            prompt=about.prompt.version,
            title=about.title,
            model=about.model,
            outputs=sum(not cell.error for cell in cells),
            errors=sum(bool(cell.error) for cell in cells),
            reused=sum(cell.reused for cell in cells),
            violation_rate=scores[VIOLATIONS].mean if VIOLATIONS in scores else None,
            by_rule=dict(rules.most_common()),
            scores=scores,
            cost=total(
                (
                    *(c.cost for c in cells if not c.reused),
                    *(c.grade.cost for c in cells if c.grade),
                )
            ),
            grades=Counter(cell.grade.verdict for cell in cells if cell.grade),
        )

    def worst_rate(self, arm: int) -> float:
        """The violation rate, if every output that failed or is missing had broken a rule."""
        clean = sum(not (cell.error or cell.violations) for cell in self._column(arm))
        wanted = len(self.cases) * self.experiment.repeats
        return (wanted - clean) / wanted if wanted else 1

    def compare(self, first: int, second: int) -> Comparison:
        measures = {
            name: each for name in MEASURES if (each := self._contrast(name, first, second))
        }
        verdict = _verdict(measures, *(self.experiment.arms[arm].title for arm in (first, second)))
        if sum(case.failure for case in self.cases) > MOSTLY * len(self.cases):
            verdict += CHOSEN_FAILURES
        return Comparison(
            first=first,
            second=second,
            verdict=verdict,
            measures=measures,
            worse=[
                Setback(case_id=case.id, post=case.post.text, why=why)
                for case in self.cases
                if (why := self._setback(case, first, second))
            ],
        )

    def blind_pairs(self, first: int, second: int) -> list[BlindPair]:
        """The cases where both offer a reply, and the replies differ."""
        pairs, arms = [], sorted((first, second))
        for case in self.cases:
            cells = [cell for arm in arms for cell in self.cells(case, arm)[:1] if cell.text]
            if len({cell.text for cell in cells}) == len(arms):
                key = f"{case.id}:{arms[0]}:{arms[1]}"
                random.Random(f"{self.experiment.id}{key}").shuffle(cells)
                pairs.append(BlindPair(key, case, cells))
        return pairs

    def preference(self, first: int, second: int) -> Rate:
        """How often the user chose the second, ties aside."""
        chosen = [self.experiment.choices.get(pair.key) for pair in self.blind_pairs(first, second)]
        return Rate(count=chosen.count(second), total=len(chosen) - chosen.count(None))

    def to_response(self) -> dict[str, Any]:
        """The shape in the public interface. Each arm is compared with the first."""
        arms = range(len(self.experiment.arms))
        return {
            "runId": self.experiment.id,
            "cases": len(self.cases),
            "unfinished": self.unfinished,
            "results": [self.summary(arm).to_json() for arm in arms],
            "comparisons": [self.compare(0, arm).to_json() for arm in arms[1:]],
            "failures": dict(self.errors),
        }

    def _column(self, arm: int) -> list[Cell]:
        return [cell for case in self.cases for cell in self.cells(case, arm)]

    def _values(self, name: str, unit: list[Case], arm: int) -> list[float]:
        values = (MEASURES[name].of(cell, case) for case in unit for cell in self.cells(case, arm))
        return [value for value in values if value is not None]

    def _score(self, name: str, arm: int) -> Score | None:
        by_case = [values for unit in self._units if (values := self._values(name, unit, arm))]
        if not (values := [value for each in by_case for value in each]):
            return None
        mean = fmean(values)
        interval = wilson(mean, len(by_case)) if MEASURES[name].unit == "share" else None
        return Score(mean=mean, outputs=len(values), interval=interval)

    def _pair(
        self, name: str, unit: list[Case], first: int, second: int
    ) -> tuple[float, float] | None:
        a, b = (self._values(name, unit, arm) for arm in (first, second))
        return (fmean(a), fmean(b)) if a and b else None

    def _contrast(self, name: str, first: int, second: int) -> Contrast | None:
        pairs = [pair for unit in self._units if (pair := self._pair(name, unit, first, second))]
        if not pairs:
            return None
        measure = MEASURES[name]
        step = 1 / self.experiment.repeats if measure.unit == "share" else 0
        difference = paired([b - a for a, b in pairs], step)
        words = ("better", "worse") if measure.better else ("more", "less")
        verdict = {1: words[0], -1: words[1], 0: UNCLEAR}[difference.sign * (measure.better or 1)]
        before, after = map(fmean, zip(*pairs, strict=True))
        return Contrast(
            **dict(difference), cases=len(pairs), first=before, second=after, verdict=verdict
        )

    def _setback(self, case: Case, first: int, second: int) -> str:
        failed = [any(cell.error for cell in self.cells(case, arm)) for arm in (first, second)]
        reasons = ["It failed."] * (failed == [False, True])
        for name, reason in (
            (VIOLATIONS, "It breaks a rule."),
            ("coverage", "It no longer answers the post."),
            ("judged", "It fails the rubric."),
        ):
            pair = self._pair(name, [case], first, second)
            if pair and (pair[1] - pair[0]) * MEASURES[name].better < 0:
                reasons.append(reason)
        return " ".join(reasons)


def _verdict(measures: dict[str, Contrast], first: str, second: str) -> str:
    """On violations alone: of a dozen measures, one would often differ by chance."""
    broken = measures.get(VIOLATIONS)
    if not broken or broken.low is None or broken.high is None:
        return f"No clear difference: it takes {FEWEST_PAIRS} cases with both outputs to tell."
    figures = (
        f"{broken.second:.0%} against {broken.first:.0%} on {broken.cases:,} cases, a difference "
        f"of {broken.mean * 100:+.0f} points ({broken.low * 100:+.0f} to {broken.high * 100:+.0f})."
    )
    if not broken.sign:
        return f"No clear difference in violations between {second} and {first}: {figures}"
    verdict = f"{second} breaks a rule {'more' if broken.sign > 0 else 'less'} often than {first}: "
    quieter = broken.sign < 0 and "coverage" in measures and measures["coverage"].mean < 0
    return verdict + figures + " But it answers fewer posts." * quieter
