"""Figures over what the pipeline recorded. It only reads."""

from rejoinder.telemetry.figures import Stats, Telemetry

__all__ = ["Stats", "Telemetry"]
