"""Profiles: who is writing, what they stand for, and how they sound."""
