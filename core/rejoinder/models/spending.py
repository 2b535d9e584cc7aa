"""What paid calls have cost this month, and the cap that stops them."""

from rejoinder.errors import CapReached
from rejoinder.models.prices import DEAREST, cost_at, cost_of
from rejoinder.records.drafts import Tokens
from rejoinder.settings import Configuration
from rejoinder.shapes import Record, now
from rejoinder.store import Database, Records


class Month(Record):
    """Its id is the local year and month. Amounts are in US dollars."""

    known: float = 0
    unpriced_calls: int = 0
    assumed: float = 0  # for those, at the dearest price, so that the cap still binds

    @property
    def counted(self) -> float:
        return self.known + self.assumed


class Spending:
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
