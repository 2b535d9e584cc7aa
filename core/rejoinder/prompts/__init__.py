"""Prompts as versioned data, and the boundary that keeps a stranger's text apart from them."""

from rejoinder.prompts.boundary import MARKER, mentions_marker
from rejoinder.prompts.prompt import Prompt, prompt_for
from rejoinder.prompts.versions import Prompts, Version

__all__ = ["MARKER", "Prompt", "Prompts", "Version", "mentions_marker", "prompt_for"]
