"""Figures over what the pipeline recorded. It only reads."""
