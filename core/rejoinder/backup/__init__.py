"""The data folder as a whole: exporting it, importing it, and deleting from it."""
