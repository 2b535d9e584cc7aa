"""Variants, templates and the argument view."""

import re

import pytest

from rejoinder import RejoinderError
from rejoinder.llm.prompts import MARKER
from rejoinder.store.drafts import DraftOptions
from tests.support.claude import nothing_to_judge

SHORT = "They are short of light."
EXPLAINED = "Floppy seedlings want more light, so that is the thing to try."
CURIOUS = "Yours want light. Which way does the window face?"


@pytest.fixture
def post(desk, profile, claude):
    claude.judge = nothing_to_judge
    return desk.inbox.paste(profile, "Why are my seedlings so floppy?", point="more light").id


def test_a_variant_that_is_too_alike_is_asked_for_again(desk, post, claude):
    claude.will(SHORT, "They are just short of light.", EXPLAINED, CURIOUS)
    variants = desk.drafting.variants(post)
    assert [(v.metadata.steer.angle, v.text) for v in variants] == [
        ("brief", SHORT),
        ("explained", EXPLAINED),
        ("curious", CURIOUS),
    ]
    assert len(claude.analysis_requests) == 1
    assert f"> {EXPLAINED}" in claude.last_message.split(MARKER)[1]


@pytest.mark.parametrize(("similarity", "kept"), [(0.7, 2), (1, 3)])
def test_a_variant_that_stays_alike_is_left_out(desk, post, claude, similarity, kept):
    desk.configuration.save(max_reasks=0, variant_similarity=similarity)
    claude.will(SHORT, "They are just short of light.", CURIOUS)
    assert len(desk.drafting.variants(post)) == len(desk.drafts.versions(post)) == kept


def test_a_template_shapes_the_draft_and_backs_its_own_words(desk, post, claude):
    claude.will("{The answer}. Rule 1 of sowing!", "More light. Rule 1 of sowing!")
    draft = desk.drafting.draft(
        post, steer=DraftOptions(template="{The answer}. Rule 1 of sowing!")
    )
    assert (draft.text, draft.metadata.violations) == ("More light. Rule 1 of sowing!", [])
    assert "Fill in the placeholder" in claude.last_message
    assert "Rule 1" in claude.requests[0]["messages"][-1]["content"].split(MARKER)[0]


def test_a_draft_meets_the_chosen_part_of_the_argument(desk, post, claude):
    claude.will("Windowsills differ in light.")
    draft = desk.drafting.draft(post, steer=DraftOptions(part="warrant"))
    before, after = claude.last_message.split(MARKER)
    assert draft.metadata.steer.part == "warrant"
    assert "its warrant" in before
    assert "> What worked on one windowsill" in after
    with pytest.raises(RejoinderError, match="has no backing"):
        desk.drafting.draft(post, steer=DraftOptions(part="backing"))
    assert len(claude.analysis_requests) == 2  # the analysis, and the argument once


def test_the_embedded_model_keeps_a_templates_words(desk, post, tiny_model):
    desk.configuration.save(max_reasks=0)
    template = 'Try "this" \\ café:\n{the answer}'
    draft = desk.drafting.draft(post, steer=DraftOptions(template=template))
    assert re.match(r'Try "this" \\ café:\n\S', draft.first_output)


def test_a_small_model_is_not_left_to_invent_a_templates_content(desk, profile, tiny_model):
    post = desk.inbox.paste(profile, "Why does my chainsaw stall?").id
    with pytest.raises(RejoinderError, match="Give your point"):
        desk.drafting.draft(post, steer=DraftOptions(template="It sounds like {the cause}."))
