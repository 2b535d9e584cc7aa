"""What an output is scored on, and what an experiment's cells add up to."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from rejoinder.lab.records import Experiment
from rejoinder.llm.spending import dollars, total
from rejoinder.rules.length import rough_tokens
from rejoinder.schema import Schema
from rejoinder.store.posts import ASKING
from rejoinder.store.runs import Case, Cell, Manner
from rejoinder.telemetry.intervals import FEWEST_PAIRS, Difference, Rate, paired, wilson
from rejoinder.text.spans import sentences
from rejoinder.text.statements import URGES_HELP, is_question, statement_in
from rejoinder.text.words import closeness, is_copied

Unit = Literal["share", "score", "tokens", "seconds", "dollars"]
COVERED = {"full": 1, "partial": 0.5, "none": 0}
MANNERS: dict[Manner, str] = {
    "answers": "States something in its own words",
    "copies": "Copies a note",
    "asks": "Only asks",
    "remarks": "Only acknowledges",
    "nothing": "Nothing fit to offer",
}


class Measure(NamedTuple):
    """One thing that an output is scored on."""

    title: str
    unit: Unit
    better: int  # 1 if more is, -1 if less is, 0 if neither
    of: Callable[[Cell, Case], float | None]  # None where it doesn't apply

    def shown(self, value: float) -> str:
        if self.unit == "dollars":
            return ("-" if value < 0 else "") + dollars(abs(value))
        forms = {"share": "{:.0%}", "score": "{:.2f}", "tokens": "{:.0f}", "seconds": "{:.1f} s"}
        return forms[self.unit].format(value)


def manner_of(text: str, passages: Sequence[str], *, small_talk: bool = False) -> Manner:
    said = [span.of(text) for span in sentences(text)]
    if not small_talk and (any(map(statement_in, said)) or URGES_HELP.search(text)):
        return "copies" if is_copied(text, "\n".join(passages)) else "answers"
    if any(map(is_question, said)):
        return "asks"
    return "remarks" if said else "nothing"


def _unless_failed(
    of: Callable[[Cell, Case], float | None],
) -> Callable[[Cell, Case], float | None]:
    return lambda cell, case: None if cell.error else of(cell, case)


def _share(manner: Manner, better: int) -> Measure:
    return Measure(
        MANNERS[manner], "share", better, _unless_failed(lambda cell, _: cell.manner == manner)
    )


def _broke(cell: Cell, case: Case) -> float | None:
    # Even if the call to repair it failed: leaving those out would flatter the prompt.
    return None if cell.first_output is None else bool(cell.violations)


def _coverage(cell: Cell, case: Case) -> float | None:
    """A reply that states nothing doesn't answer, whatever its evidence could have done."""
    if not (cell.coverage and cell.grounds and cell.grounds.analysis.intent in ASKING):
        return None
    return COVERED[cell.coverage] if cell.manner in ("answers", "copies") else 0


def _passed(cell: Cell, case: Case) -> float | None:
    return cell.grade.verdict == "pass" if cell.grade and cell.grade.verdict != "error" else None


VIOLATIONS = "violations"
MEASURES: dict[str, Measure] = {
    VIOLATIONS: Measure("First output breaks a rule", "share", -1, _broke),
    "unrepaired": Measure(
        "Still broken after repair",
        "share",
        -1,
        _unless_failed(lambda cell, _: bool(cell.remaining) or not cell.text),
    ),
    "coverage": Measure("Answers the post (partly counts half)", "score", 1, _coverage),
    "answers": _share("answers", 1),
    "copies": _share("copies", -1),
    "asks": _share("asks", 0),
    "support": Measure("Claims that are backed", "score", 1, lambda cell, _: cell.backed),
    "tokens": Measure(
        "Length in tokens", "tokens", 0, lambda cell, _: rough_tokens(cell.text) or None
    ),
    "closeness": Measure(
        "Closeness to what you sent",
        "score",
        1,
        _unless_failed(lambda cell, case: closeness(cell.text, case.sent) if case.sent else None),
    ),
    "seconds": Measure(
        "Time for each", "seconds", -1, _unless_failed(lambda c, _: c.milliseconds / 1000)
    ),
    "cost": Measure("Cost of each", "dollars", -1, _unless_failed(lambda cell, _: cell.cost)),
    "judged": Measure("Passes the rubric", "share", 1, _passed),
}


MOSTLY = 0.8
CHOSEN_FAILURES = (
    " These posts were chosen as failures, which flatters any change: "
    "confirm it on a set of any drafts."
)
UNCLEAR = "no clear difference"


class Score(Schema):
    """An arm's mean on one measure, with its interval."""

    mean: float
    outputs: int
    interval: tuple[float, float] | None  # of a share


class Summary(Schema):
    """One arm's scores."""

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
    """How two arms differ on one measure."""

    cases: int
    first: float
    second: float
    verdict: str


class Regression(Schema):
    """A case that got worse under the second arm."""

    case_id: str
    post: str
    why: str


class Comparison(Schema):
    """Two arms, compared on every measure."""

    first: int
    second: int
    verdict: str
    measures: dict[str, Contrast]
    worse: list[Regression]


class BlindPair(NamedTuple):
    """Two outputs for one case, for the user to choose between unlabelled."""

    key: str
    case: Case
    cells: list[Cell]  # in an order that gives nothing away


class Results:
    """What an experiment's cells add up to. The unit is the case: its repeats are averaged."""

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
                Regression(case_id=case.id, post=case.post.text, why=why)
                for case in self.cases
                if (why := self._regression(case, first, second))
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

    def _regression(self, case: Case, first: int, second: int) -> str:
        failed = [any(cell.error for cell in self.cells(case, arm)) for arm in (first, second)]
        reasons = ["It failed."] if failed == [False, True] else []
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
    return verdict + figures + (" But it answers fewer posts." if quieter else "")
