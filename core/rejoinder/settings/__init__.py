"""Settings and secrets."""

from rejoinder.folders import cache_folder, data_folder
from rejoinder.settings.configuration import SECRET_VARIABLES, Configuration, SecretName
from rejoinder.settings.fields import (
    DEFAULT_CLAUDE_ANALYSIS_MODEL,
    DEFAULT_CLAUDE_MODEL,
    DEFAULT_EMBEDDING_MODEL,
    MOST_PASSAGES,
    PREFIX,
    Effort,
    ModelName,
    Origin,
    Settings,
    WebAddress,
    is_loopback,
    model_name,
)

__all__ = [
    "DEFAULT_CLAUDE_ANALYSIS_MODEL",
    "DEFAULT_CLAUDE_MODEL",
    "DEFAULT_EMBEDDING_MODEL",
    "MOST_PASSAGES",
    "PREFIX",
    "SECRET_VARIABLES",
    "Configuration",
    "Effort",
    "ModelName",
    "Origin",
    "SecretName",
    "Settings",
    "WebAddress",
    "cache_folder",
    "data_folder",
    "is_loopback",
    "model_name",
]
