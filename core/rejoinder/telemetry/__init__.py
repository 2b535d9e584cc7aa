"""Figures over what the pipeline recorded. It only reads."""

from rejoinder.telemetry.behind import Bar
from rejoinder.telemetry.figures import Telemetry
from rejoinder.telemetry.report import Report, Stats
from rejoinder.telemetry.scope import Scope

__all__ = ["Bar", "Report", "Scope", "Stats", "Telemetry"]
