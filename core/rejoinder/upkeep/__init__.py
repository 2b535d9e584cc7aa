"""The data folder as a whole: exporting it, importing it, and deleting from it."""

from rejoinder.upkeep.archive import Archive, Carried
from rejoinder.upkeep.erasing import Erasing

__all__ = ["Archive", "Carried", "Erasing"]
