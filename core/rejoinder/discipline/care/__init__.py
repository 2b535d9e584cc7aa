"""The one classifier of posts that call for care: an emergency, grief or abuse."""

from rejoinder.discipline.care.classifier import CareClassifier

__all__ = ["CareClassifier"]
