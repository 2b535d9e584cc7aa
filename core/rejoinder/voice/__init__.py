"""Profiles: who is writing, what they stand for, and how they sound."""

from typing import TYPE_CHECKING

from lazy_loader import attach

if TYPE_CHECKING:
    from rejoinder.voice.lessons import Lessons
    from rejoinder.voice.previews import Previews
    from rejoinder.voice.profiles import Profiles
    from rejoinder.voice.replies import PastReplies
    from rejoinder.voice.rulebooks import Rulebooks
    from rejoinder.voice.starters import STARTERS
    from rejoinder.voice.templates import Templates

__all__ = ["STARTERS", "Lessons", "PastReplies", "Previews", "Profiles", "Rulebooks", "Templates"]

# On first use: every command finds a profile, and few need the models that the rest import.
__getattr__, __dir__, _ = attach(
    __name__,
    submod_attrs={
        "lessons": ["Lessons"],
        "previews": ["Previews"],
        "profiles": ["Profiles"],
        "replies": ["PastReplies"],
        "rulebooks": ["Rulebooks"],
        "starters": ["STARTERS"],
        "templates": ["Templates"],
    },
)
