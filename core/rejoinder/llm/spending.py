"""What calls cost: the prices, one run's record, and the monthly cap."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from rejoinder.errors import CapReached, ModelError
from rejoinder.llm.backend import Completion
from rejoinder.schema import Record, new_id, now
from rejoinder.settings import Configuration
from rejoinder.store.database import Database, Records
from rejoinder.store.drafts import Tokens, Violation
from rejoinder.store.runs import Step

# US dollars for a million tokens: input, output, and a cache read's share of the input price.
PRICES = {
    "claude-haiku-5-5": (0.10, 0.50, 0.1),
    "claude-sonnet-5-6": (2.0, 10.0, 0.1),  # sources say 0.05 or 0.1; this is the dearer
    "claude-opus-5-6": (4.0, 20.0, 0.05),
}
DEAREST = (10.0, 50.0, 0.1)  # of any Claude model; the cap assumes it for one that isn't listed
CACHE_WRITE_SHARE = 1.25
# For an estimate, before there is a history to go by.
USUAL_ANALYSIS = Tokens(input=700, output=80)
USUAL_DRAFT = Tokens(input=6000, output=200)


def cost_of(model: str, tokens: Tokens) -> float | None:
    return cost_at(PRICES[model], tokens) if model in PRICES else None


def cost_at(prices: tuple[float, float, float], tokens: Tokens) -> float:
    input_price, output_price, read_share = prices
    paid_in = tokens.input + tokens.cache_read * read_share + tokens.cache_write * CACHE_WRITE_SHARE
    return (paid_in * input_price + tokens.output * output_price) / 1e6


def total(costs: Iterable[float | None]) -> float | None:
    """Unknown, if any of them is."""
    listed = list(costs)
    return None if None in listed else sum(filter(None, listed))


class Month(Record):
    """One local month's spending, in US dollars. Its id is the year and month."""

    known: float = 0
    unpriced_calls: int = 0
    assumed: float = 0  # for those, at the dearest price, so that the cap still binds

    @property
    def counted(self) -> float:
        return self.known + self.assumed


class Spending:
    """Counts what paid calls cost, and stops them at the monthly cap."""

    def __init__(self, database: Database, configuration: Configuration) -> None:
        self._transaction, self._configuration = database.transaction, configuration
        self._months = Records(database, "spending", Month)

    def this_month(self) -> Month:
        name = f"{now().astimezone():%Y-%m}"
        return self._months.latest(id=name) or Month(id=name)

    def warning(self) -> str | None:
        settings, spent = self._configuration.load(), self.this_month().counted
        if not (cap := settings.monthly_cap) or spent < cap * settings.cap_warning:
            return None
        then = "Paid calls are stopped" if spent >= cap else "Paid calls stop at the cap"
        return f"{_used(spent, cap)} {then}; you can raise it in Settings."

    def allow(self) -> None:
        cap = self._configuration.load().monthly_cap
        if cap and (spent := self.this_month().counted) >= cap:
            raise CapReached(
                f"{_used(spent, cap)} No paid call was made.",
                "Raise the monthly cap in Settings, or choose the embedded model.",
                in_settings=True,
            )

    def charge(self, model: str, tokens: Tokens) -> None:
        cost = cost_of(model, tokens)
        with self._transaction():
            month = self.this_month()
            self._months.put(
                Month(
                    id=month.id,
                    known=month.known + (cost or 0),
                    unpriced_calls=month.unpriced_calls + (cost is None),
                    assumed=month.assumed + (cost_at(DEAREST, tokens) if cost is None else 0),
                )
            )


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def _used(spent: float, cap: float) -> str:
    return f"This month's calls have used {dollars(spent)} of your {dollars(cap)} cap."


def taking(seconds: float, cost: float | None) -> str:
    price = "an unknown cost" if cost is None else f"about {dollars(cost)}" if cost else "no cost"
    return f"in about {_duration(seconds)}, at {price}"


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 2):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"


class Recorder:
    """Keeps the steps, times and cost of one run, whether or not it succeeds."""

    def __init__(self) -> None:
        self.id = new_id()
        self.steps: list[Step] = []
        self.milliseconds: Counter[str] = Counter()  # by stage
        self.violations: list[list[Violation]] = []
        self.prompt_version = self.split = ""
        self.note_paths: list[str] = []
        self.tokens = Tokens()
        self.cost: float | None = 0
        self._started = time.monotonic()

    @contextmanager
    def step(self, stage: str, **details: Any) -> Iterator[dict[str, Any]]:
        """Times the block, which adds its results to the details."""
        started = time.monotonic()
        try:
            yield details
        except ModelError as error:
            if isinstance(error.billed, Completion):
                self.charge(error.billed, details)
            raise
        finally:
            took = _milliseconds_since(started)
            self.steps.append(Step(stage=stage, milliseconds=took, details=details))
            self.milliseconds[stage] += took

    def charge(self, completion: Completion, details: dict[str, Any]) -> None:
        details["completion"] = completion.to_json()
        self.tokens += completion.tokens
        self.cost = total((self.cost, completion.cost))

    @property
    def elapsed(self) -> int:
        return _milliseconds_since(self._started)


def _milliseconds_since(started: float) -> int:
    return round((time.monotonic() - started) * 1000)
