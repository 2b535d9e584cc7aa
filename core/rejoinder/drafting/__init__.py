"""Writing a draft: analyse, find evidence, write, check, save."""

from rejoinder.drafting.fitness import RULES
from rejoinder.drafting.pipeline import ANGLES, Drafting

__all__ = ["ANGLES", "RULES", "Drafting"]
