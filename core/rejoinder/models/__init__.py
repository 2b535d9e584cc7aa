"""Claude, the embedded model and a server of the user's, behind one interface."""

from rejoinder.models.choice import Models
from rejoinder.models.interface import Completion
from rejoinder.models.model import Model

__all__ = ["Completion", "Model", "Models"]
