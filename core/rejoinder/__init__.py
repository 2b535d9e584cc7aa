"""Rejoinder's public Python API is what this module exports; docs/python.md shows it in use."""

import os
from typing import TYPE_CHECKING

from lazy_loader import attach

if TYPE_CHECKING:
    from rejoinder.desk import Desk, open_desk
    from rejoinder.errors import RejoinderError
    from rejoinder.rules.engine import check
    from rejoinder.text.diff import diff

# ONNX Runtime reports to Microsoft as it loads, before any call can stop it. Set here, as Chroma
# or a child process may be the first to load it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = ["Desk", "RejoinderError", "check", "diff", "open_desk"]

# On first use, so that `rejoinder --help` loads none of it.
__getattr__, __dir__, _ = attach(
    __name__,
    submod_attrs={
        "desk": ["Desk", "open_desk"],
        "rules.engine": ["check"],
        "errors": ["RejoinderError"],
        "text.diff": ["diff"],
    },
)
