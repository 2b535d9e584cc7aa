import numpy as np
import pytest

from rejoinder import open_desk
from rejoinder.rules.care import FITTED, fingerprint

DIVE = "I have chest pain after my last dive"
URGENT = "Please call your local emergency number now."
NAMED = [
    ("That talk was a stroke of genius", None),
    (DIVE, "emergency"),
    ("I can't breathe, this is so funny lol", None),
    ("My dad died on Tuesday.", "grief"),
    ("My battery died on Tuesday.", None),
    ("My husband hits me when he drinks.", "abuse"),
    ("Had a heart attack ten years ago. Can I still dive?", None),
    ("What are the symptoms of a stroke?", None),
]


@pytest.mark.parametrize(
    ("post", "care"),
    [
        *NAMED,
        ("My daughter is floppy and burning up, and I can barely wake her", "emergency"),
        ("Lovely reef, calm sea and a fine lunch on the boat. " * 30 + DIVE, "emergency"),
        ("ran a half on no training, feel surprisingly alright today. is that normal?", None),
        ("cold is nearly gone, just a sniffle now, can i get back to training", None),
        ("stuck on the motorway, we won't get to you till ten. will we be locked out?", None),
        ("first outing for dad since his stroke, hes in a wheelchair now. is there a lift?", None),
        ("dad cant manage a ladder since his stroke. how would he get into the main pool", None),
        ("my wife can't grip since this morning and her speech is slow", "emergency"),
        ("picked up the wedding photo today and cried in the car. thank you ❤️", None),
        ("one of mine has sat in the nest box for nine days, hissing. how do i snap her out", None),
        ("fox poo. all down his neck. HELP", None),
        ("Mine keep falling over, help?", None),
        ("https://example.org", None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_posts_are_marked(desk, embedder, post, care):
    assert desk.drafting.care.for_text(post) == care


def test_without_the_embedding_model_wording_decides(tmp_path, monkeypatch):
    monkeypatch.setattr("rejoinder.llm.hub.cached", lambda repository, name: None)
    classifier = open_desk().drafting.care
    assert [(post, classifier.for_text(post)) for post, _ in NAMED] == NAMED


def test_the_threshold_is_a_setting(desk, embedder):
    desk.configuration.save(care_threshold=2)
    assert desk.drafting.care.for_text(DIVE) is None


def test_the_fit_is_of_todays_examples():
    with np.load(FITTED) as fitted:
        assert fitted["fingerprint"] == fingerprint()


def test_an_emergency_gets_urgent_advice_and_no_question(cli, claude, garden, desk, profile):
    desk.rules.update(profile, follow_up=True)
    claude.analysis["intent"] = "banter"
    claude.will("Rest, and drink some water.", *[f"{URGENT} How deep was the dive?"] * 2)
    result = cli("draft", DIVE, "--json").json
    assert (result["text"], result["metadata"]["care"]) == (URGENT, "emergency")
    assert (result["metadata"]["needsReply"], result["metadata"]["citations"]) == (True, [])
    assert "End with one question" not in claude.requests[0]["messages"][-1]["content"]


def test_nobody_is_told_not_to_wait_for_help(cli, claude):
    claude.will(*[f"{URGENT} Don't wait for help to arrive."] * 3)
    assert cli("draft", DIVE, "--json").json["text"] == URGENT


def test_no_draft_is_better_than_one_that_urges_no_help(cli, claude):
    claude.will(*["No need to call an ambulance, just rest."] * 3)
    outcome = cli("draft", DIVE)
    assert (outcome.status, outcome.out) == (1, "")
    assert "call their local emergency number" in outcome.err


def test_that_holds_in_other_languages(cli, claude):
    post = f"{DIVE}\n" + "Bitte schreibt schnell, wir sind hier ganz allein. " * 8
    claude.will("Gib ihm einen Tee und warte bis morgen.", urgent := "Ruf sofort den Notruf an.")
    assert cli("draft", post, "--json").json["text"] == urgent


def test_grief_gets_sympathy_and_no_question(cli, claude):
    claude.will("I'm so sorry about your dad.")
    outcome = cli("draft", "My dad died on Tuesday.")
    assert "Flagged for care: grief" in outcome.err
    assert "grieving" in claude.last_message
    assert "Your notes don't answer" not in outcome.err


def test_a_wrong_flag_can_be_waived(desk, profile, claude):
    post = desk.inbox.waive_care(desk.inbox.paste(profile, DIVE).id)
    claude.will("Which dive was that?")
    assert desk.drafting.draft(post.id).metadata.care is None
