"""What a call to Claude costs."""

from collections.abc import Iterable

from rejoinder.records.drafts import Tokens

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
