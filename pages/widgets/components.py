"""Our own components: HTML, CSS and JavaScript files that need no build."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from rejoinder.shapes import new_id


def show_component(
    name: str, files: Sequence[str], key: str, data: dict[str, Any], **callbacks: Callable[[], None]
) -> None:
    html, css, js = (_joined(kind, *files) or None for kind in (".html", ".css", ".js"))
    component: Any = st.components.v2.component(name, html=html, css=css, js=js)
    # As text: to look into a list or dict, Streamlit would spend a second importing pandas.
    component(key=key, data={"json": json.dumps(data)}, **callbacks)


def download_button(label: str, make: Callable[[], bytes], name: str) -> None:
    """For UTF-8 text. Streamlit's own may delete a file before the browser has fetched it."""
    if st.button(label, icon=":material/download:"):
        data = {"name": name, "text": make().decode()}
        with st.bottom:
            show_component("save_file", ("save_file.js",), new_id(), data)


@cache
def _joined(kind: str, *files: str) -> str:
    paths = (Path(__file__).with_name(name) for name in files if name.endswith(kind))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)
