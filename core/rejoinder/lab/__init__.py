"""Editing prompts, and testing them on the user's own posts."""
