"""Profiles: who is writing, what they stand for, and how they sound."""

from rejoinder.voice.profiles import Profiles
from rejoinder.voice.starters import STARTERS

__all__ = ["STARTERS", "Profiles"]
