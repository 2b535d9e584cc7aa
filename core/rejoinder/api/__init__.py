"""The REST API, and what stands between its port and other websites."""

from rejoinder.api.guard import GUARDS
from rejoinder.api.mounting import ROUTES

__all__ = ["GUARDS", "ROUTES"]
