"""The posts that could be answered."""

from rejoinder.inbox.examples import Examples
from rejoinder.inbox.gaps import Gaps
from rejoinder.inbox.opportunities import Inbox

__all__ = ["Examples", "Gaps", "Inbox"]
