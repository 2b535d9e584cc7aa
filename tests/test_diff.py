import unicodedata
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder import diff
from rejoinder.text.spans import graphemes

PIECES = [
    "soil",
    "damp",
    "it's",
    " ",
    " ",
    "\r\n",
    ",",
    "e\u0301",
    "👍🏽",
    "👍",
    "🇳🇿",
    "土",
    "\u200d",
]
texts = st.lists(st.sampled_from(PIECES)).map("".join) | st.text()


def changes(old, new):
    return [(change.type, change.original, change.suggested) for change in diff(old, new).changes]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_whole_words_and_whole_emoji_are_replaced(form):
    old, new = (unicodedata.normalize(form, text) for text in ("café 👍🏽", "cafés 👍🏿"))
    assert changes(f"Un {old}", f"Un {new}") == [("modification", old, new)]


def test_words_that_stay_are_not_marked():
    assert changes("mulch keeps soil damp all week", "in dry weather mulch keeps soil") == [
        ("addition", "", "in dry weather "),
        ("deletion", " damp all week", ""),
    ]


@given(texts, texts)
def test_the_changes_turn_the_original_into_the_suggestion(old, new):
    found = diff(old, new).changes
    boundaries = {0, *accumulate(map(len, graphemes(old)))}
    text = old
    for change in reversed(found):
        start, end = change.position.start, change.position.end
        assert {start, end} <= boundaries
        assert old[start:end] == change.original != change.suggested
        text = text[:start] + change.suggested + text[end:]
    assert text == new
    assert all(a.position.end < b.position.start for a, b in pairwise(found))
