"""Posts about the garden's notes, and replies to them."""

from pathlib import Path

from rejoinder.store.runs import Message, Request
from tests.support.claude import ANALYSIS

POST = "Why are my seedlings so tall and floppy?"
REPLY = "They are short of light."
UNKNOWN = "Which compost brand is peat-free?"
BANTER = ANALYSIS | {"intent": "banter"}
KILN = "How hot is stoneware fired?"
SOUND = "Seedlings grow tall when they are short of light."
CAPITAL = Request(
    system="Answer briefly.",
    messages=[Message(role="user", content="What is the capital of France?")],
    max_tokens=20,
)


def cited(result):
    return [Path(each["source"]).name for each in result["metadata"]["citations"]]
