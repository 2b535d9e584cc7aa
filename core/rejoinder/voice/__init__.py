"""Profiles: who is writing, what they stand for, and how they sound."""

from rejoinder.voice.lessons import Lessons
from rejoinder.voice.previews import Previews
from rejoinder.voice.profiles import Profiles
from rejoinder.voice.replies import PastReplies
from rejoinder.voice.rulebooks import Rulebooks
from rejoinder.voice.starters import STARTERS
from rejoinder.voice.templates import Templates

__all__ = ["STARTERS", "Lessons", "PastReplies", "Previews", "Profiles", "Rulebooks", "Templates"]
