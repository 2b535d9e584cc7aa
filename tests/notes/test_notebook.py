"""Notes kept in Rejoinder, notes worth writing, and which notes get used."""

import pytest

from rejoinder import RejoinderError

WASPS = "How do I get wasps out of my loft?"
CURE = "Wasps leave a loft in autumn, so wait until then and seal the hole."


@pytest.fixture
def ask(cli, claude, garden):
    def draft(post, topic, reply="What have you tried so far?", intent="question"):
        claude.analysis |= {"mainTopic": topic, "keywords": topic.split(), "question": post}
        claude.analysis["intent"] = intent
        claude.will(reply)
        return cli("draft", post, "--json").json["responseId"]

    return draft


@pytest.fixture
def gaps(cli):
    return lambda: [len(gap["posts"]) for gap in cli("notes", "gaps", "--json").json["gaps"]]


def test_unanswered_posts_collect_by_topic_until_a_note_answers(desk, profile, ask, gaps):
    ask("Which chess opening suits a beginner?", "beginner chess openings")
    ask(WASPS, "wasps in loft")
    ask("There's a wasp nest in my attic.", "attic wasp nest", intent="problem")
    ask("Jazz is overrated.", "jazz music", "What makes you say so?", intent="opinion")
    ask("Why are my seedlings floppy?", "floppy seedlings", "They are short of light.")
    assert gaps() == [2, 1]
    desk.notebook.create(profile, "Wasp nests in a loft or attic", CURE)
    desk.notes.sync(profile)
    assert gaps() == [1]
    desk.gaps.forget(*desk.gaps.topics(profile))
    assert gaps() == []


def test_only_a_reply_in_the_users_words_becomes_a_note(desk, profile, ask, found):
    draft = ask(WASPS, "wasps in loft")
    with pytest.raises(RejoinderError, match="you wrote or edited"):
        desk.notebook.keep_reply(draft)
    desk.drafts.edit(draft, "Wait until autumn, then seal the hole.")
    assert desk.notebook.keep_reply(draft) == desk.notebook.keep_reply(draft) == "wasps in loft"
    desk.notes.sync(profile)
    assert desk.notes.search(profile, WASPS).answerable
    assert found(WASPS)["wasps in loft.md"] == "Wait until autumn, then seal the hole."


def test_use_is_counted_by_post(cli, desk, ask, claude, garden):
    for post in ("Why are my seedlings floppy?", "My seedlings fall over. Why?"):
        draft = ask(post, "floppy seedlings", "They are short of light.")
    claude.will("Keep a lamp above the leaves.")
    desk.drafting.draft(desk.drafts.get(draft).opportunity_id)
    (used,) = cli("notes", "used", "--json").json["notes"]
    assert (used["source"], used["posts"]) == (str(garden / "seedlings.md"), 2)


def test_two_tabs_editing_one_note_lose_nothing(desk, profile):
    title = desk.notebook.create(profile, "Wasps", "Wait.")
    desk.notebook.save(profile, title, "Wait for autumn.", seen="Wait.")
    desk.notebook.save(profile, title, "Wait, then seal it.", seen="Wait.")
    assert {each: desk.notebook.read(profile, each) for each in desk.notebook.titles(profile)} == {
        "Wasps": "Wait for autumn.",
        "Wasps 2": "Wait, then seal it.",
    }


@pytest.mark.parametrize(
    ("typed", "title"), [("../a/b: why?", "a b why"), ("CON", "CON note"), ("...", "Note")]
)
def test_any_title_makes_a_file_in_the_data_folder(desk, profile, typed, title):
    assert desk.notebook.create(profile, typed) == title
    path = desk.home / "notebook" / profile / f"{title}.md"
    assert path.is_file()
    desk.notebook.delete(profile, title)
    assert not path.exists()
