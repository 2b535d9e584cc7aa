"""What stands between the dashboard's port and other websites."""

from rejoinder.api.guard import GUARDS

__all__ = ["GUARDS"]
