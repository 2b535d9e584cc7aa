"""The recorder's released address."""

from rejoinder.models.recorder import Recorder

__all__ = ["Recorder"]
