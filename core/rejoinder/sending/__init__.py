"""Approving a reply, and getting it to its platform exactly once."""

from rejoinder.sending.approval import Approval, Choices
from rejoinder.sending.outbox import Outbox

__all__ = ["Approval", "Choices", "Outbox"]
