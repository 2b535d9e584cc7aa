import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder import check
from rejoinder.discipline import RULES, cut_to_fit
from rejoinder.platforms import PLATFORMS

FAMILY = "👩‍👩‍👧‍👦"
PIECES = [
    *(example for rule in RULES for example in (*rule.hits, *rule.misses)),
    *(
        "According to my notes,",
        "[Source: a.md]",
        "https://example.org/a",
        "`x`",
        '"',
        "\n",
        "é👍🏽",
    ),
]
mixed_text = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=8).map(" ".join)


def rules_broken(text, platform="bluesky"):
    return [violation.rule for violation in check(text, platform).violations]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_each_rule_holds_to_its_examples(rule):
    assert rule.hits
    assert rule.misses
    assert [text for text in rule.hits if rule.id not in rules_broken(text)] == []
    assert [text for text in rule.misses if rules_broken(text)] == []


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        (
            "According to the provided context, you need AOW [Source: certs/aow.md]. "
            "Let me know if you need anything else!",
            "You need AOW.",
        ),
        ("Mulch it. Hope\xa0this\xa0helps!", "Mulch it."),
        ("Based on the passages, iOS is fine.", "iOS is fine."),
        ("It takes a week, according to my notes.", "It takes a week."),
    ],
)
def test_safe_fixes(text, cleaned):
    assert check(text).cleaned == cleaned


@pytest.mark.parametrize("text", ["The passage doesn't mention depth.", "Hope this helps!"])
def test_a_fix_that_would_leave_no_sentence_is_not_made(text):
    assert rules_broken(text)
    assert check(text).cleaned == text


def test_a_closer_that_holds_advice_is_not_deleted():
    text = "Run it. If you have any questions, try the verbose flag, read the log, and let me know."
    assert (rules_broken(text), check(text).cleaned) == (["closer.generic"], text)


def test_ordinary_words_are_left_alone():
    text = (
        "Open source wins in the context of a transaction. Put it in the .env, use .NET, "
        "then cd ../src"
    )
    assert (rules_broken(text), check(text).cleaned) == ([], text)


@given(mixed_text)
def test_cleaning_twice_equals_cleaning_once(text):
    result = check(text, "reddit")
    assert check(result.cleaned).cleaned == result.cleaned
    assert result.violations or result.cleaned == text
    assert all(0 <= v.start < v.end <= len(text) for v in result.violations)


def test_people_are_rarely_flagged(shared_rows):
    rows = shared_rows("human")
    assert sum(bool(rules_broken(row["text"], "reddit")) for row in rows) / len(rows) < 0.01


@pytest.mark.parametrize(
    ("text", "platform", "length"),
    [
        ("a" * 250 + " https://example.org/" + "b" * 60, "bluesky", 278),
        (FAMILY * 120, "bluesky", 120),
        ("Cafe\u0301", "bluesky", 4),
        ("@ada@social.example.org https://example.org", "mastodon", 28),
        (f"日本 {FAMILY} https://example.org/a/long/path/to/a/page", "x", 31),
    ],
)
def test_each_platform_counts_in_its_own_way(text, platform, length):
    result = check(text, platform)
    assert (result.length, result.violations) == (length, [])


def test_blueskys_byte_limit():
    (violation,) = check(FAMILY * 121).violations
    assert "3,000-byte limit" in violation.message


def test_cleaning_never_shortens_to_fit():
    text = "One more. " * 40
    assert (rules_broken(text), check(text).cleaned) == (["length.max"], text)


@given(st.lists(st.sampled_from(["a", "e\u0301", "👍🏽", FAMILY, "🇳🇿", "字", " "])))
def test_bluesky_counts_what_a_reader_sees(graphemes):
    assert check("".join(graphemes)).length == len(graphemes)


@given(mixed_text, st.sampled_from(list(PLATFORMS.values())))
def test_a_cut_is_a_beginning_that_fits(text, platform):
    cut = cut_to_fit(text * 3, platform)
    assert (text * 3).startswith(cut)
    assert not platform.excess(cut)
