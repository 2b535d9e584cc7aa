import unicodedata
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder import RejoinderError, diff
from rejoinder.text.diff import followed
from rejoinder.text.spans import Span, graphemes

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
    "\u0301",
    "\u0600",
    "\x1c",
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


@given(texts, texts, st.randoms(use_true_random=False))
def test_any_subset_of_changes_applies(old, new, chance):
    found = diff(old, new)
    chosen = [change for change in found.changes if chance.random() < 0.5]
    text = old
    for change in reversed(chosen):
        text = text[: change.position.start] + change.suggested + text[change.position.end :]
    assert found.apply([change.id for change in reversed(chosen)]) == text
    assert (found.apply([]), found.apply([change.id for change in found.changes])) == (old, new)


def test_an_unknown_change_is_named():
    with pytest.raises(RejoinderError, match="no change with the id '7'"):
        diff("a", "b").apply(["7"])


def test_text_without_spaces_diffs_finely():
    assert changes("今日は土が乾いている", "今日は葉が乾いている") == [("modification", "土", "葉")]


def test_a_change_of_space_alone_is_shown():
    assert changes("a b c ", "a\nb c") == [("modification", " ", "\n"), ("deletion", " ", "")]


def test_one_word_repeated():
    assert changes("no " * 3000, "no " * 1500 + "yes " + "no " * 1500) == [("addition", "", "yes ")]


def test_spans_follow_their_words_through_an_edit():
    spans = [Span(0, 3), Span(4, 7), Span(8, 13)]
    assert followed(spans, "one two three", "so one 2 three") == [Span(3, 6), None, Span(9, 14)]
