"""The posts that could be answered."""

from rejoinder.inbox.ahead import Ahead
from rejoinder.inbox.examples import Examples
from rejoinder.inbox.gaps import Gaps
from rejoinder.inbox.opportunities import Inbox
from rejoinder.inbox.polling import Polling
from rejoinder.inbox.ranking import Ranking
from rejoinder.inbox.sources import Sources

__all__ = ["Ahead", "Examples", "Gaps", "Inbox", "Polling", "Ranking", "Sources"]
