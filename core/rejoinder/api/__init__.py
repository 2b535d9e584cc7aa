"""The REST API, and what stands between its port and other websites."""

from rejoinder.api.mounting import ROUTES
from rejoinder.api.origin import GUARDS

__all__ = ["GUARDS", "ROUTES"]
