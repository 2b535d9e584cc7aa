"""The writing rules: finding what breaks them, and mending what is safe to mend."""

from rejoinder.discipline.care import CareClassifier
from rejoinder.discipline.engine import (
    RULES,
    Check,
    check,
    clean,
    constraints,
    enforced,
    rules_of,
    violations,
)
from rejoinder.discipline.length import cut_to_fit

__all__ = [
    "RULES",
    "CareClassifier",
    "Check",
    "check",
    "clean",
    "constraints",
    "cut_to_fit",
    "enforced",
    "rules_of",
    "violations",
]
