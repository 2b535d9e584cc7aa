"""What the user does with drafts: read, write, edit and dismiss them."""

from rejoinder.review.drafts import Drafts

__all__ = ["Drafts"]
