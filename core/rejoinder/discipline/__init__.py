"""The writing rules: finding what breaks them, and mending what is safe to mend."""

from rejoinder.discipline.engine import RULES, Check, check, clean, violations
from rejoinder.discipline.length import cut_to_fit

__all__ = ["RULES", "Check", "check", "clean", "cut_to_fit", "violations"]
