"""Where the data and the downloads are."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    chosen = os.environ.get("REJOINDER_HOME") or platformdirs.user_data_dir("rejoinder", False)
    return Path(chosen).expanduser()


def cache_folder() -> Path:
    chosen = os.environ.get("REJOINDER_CACHE") or platformdirs.user_cache_dir("rejoinder", False)
    return Path(chosen).expanduser()
