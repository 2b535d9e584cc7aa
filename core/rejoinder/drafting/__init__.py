"""Writing a draft: analyse, find evidence, write, check, save."""

from rejoinder.drafting.pipeline import Drafting

__all__ = ["Drafting"]
