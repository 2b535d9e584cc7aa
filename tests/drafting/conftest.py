import pytest

from tests.support.answers import POST
from tests.support.files import write


@pytest.fixture
def draft(cli, garden):
    return lambda post=POST, *more: cli("draft", post, *more, "--json").json


@pytest.fixture
def library(cli, garden):
    """More notes than go whole into any prompt."""
    for n in range(70):
        write(garden / f"{n}.md", f"# Bed {n}\n\n" + f"Bed {n} was dug over in the autumn. " * 85)
    cli("notes", "sync")


@pytest.fixture
def close_call(monkeypatch):
    """The reader rules no excerpt out, so the model is given the compost's too."""
    monkeypatch.setattr("rejoinder.notes.excerpts.MAY_ANSWER", float("-inf"))
    monkeypatch.setattr("rejoinder.notes.excerpts.LIKELY_ANSWERS", float("-inf"))
    monkeypatch.setattr("rejoinder.notes.excerpts.OUTDONE", float("inf"))
