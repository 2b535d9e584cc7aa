"""Profiles: who is writing, what they stand for, and how they sound."""

from rejoinder.voice.profiles import Profiles
from rejoinder.voice.rulebooks import Rulebooks
from rejoinder.voice.starters import STARTERS
from rejoinder.voice.templates import Templates

__all__ = ["STARTERS", "Profiles", "Rulebooks", "Templates"]
