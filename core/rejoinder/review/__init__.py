"""What the user does with drafts: read, write, edit and dismiss them, and take suggestions."""

from rejoinder.review.drafts import Drafts
from rejoinder.review.suggestions import Suggestions

__all__ = ["Drafts", "Suggestions"]
