"""Times a redraw of the Telemetry page, over a year of 1,000 drafts and a year of 100,000."""

import json
import os
import random
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
from streamlit.testing.v1 import AppTest

from bench.data import seconds
from bench.history import fill
from rejoinder import open_desk

VIEWS: dict[str, dict[str, str]] = {
    "30 days": {},
    "all time": {"period": "All time"},
    "all time, with a bar's drafts": {"period": "All time", "behind": "Broke length.max"},
    "all time, one model": {"period": "All time", "only-model": "local:small"},
}
SCRIPT = """
import streamlit as st
from pages import telemetry
st.session_state["pages"] = {"lab": "https://example.org"}
telemetry.show()
"""


@click.command(help=__doc__)
@click.option("--drafts", default=100_000)
@click.option("--redraws", default=7)
def main(drafts: int, redraws: int) -> None:
    with TemporaryDirectory() as folder:
        homes = [Path(folder, str(size)) for size in (1000, drafts)]
        for home in homes:
            fill(open_desk(home), int(home.name), random.Random(1))
        figures = {}
        for view, state in VIEWS.items():
            small, large = (_redraw(home, state, redraws) for home in homes)
            figures[view] = {"small": small, "large": large, "ratio": round(large / small, 2)}
    click.echo(json.dumps(figures, indent=2))


def _redraw(home: Path, state: dict[str, str], redraws: int) -> float:
    os.environ["REJOINDER_HOME"] = str(home)
    page = AppTest.from_string(SCRIPT, default_timeout=600)
    for key, value in state.items():
        page.session_state[key] = value
    if page.run().exception:
        raise click.ClickException(page.exception[0].message)
    return round(median(seconds(page.run) for _ in range(redraws)), 3)


if __name__ == "__main__":
    main()
