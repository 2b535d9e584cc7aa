"""Several model seats examine a draft or a question, and code works out how far they agree."""

from rejoinder.roundtable.outcome import Outcome
from rejoinder.roundtable.service import Roundtables

__all__ = ["Outcome", "Roundtables"]
