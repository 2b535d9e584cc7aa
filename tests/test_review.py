import pytest

from rejoinder import RejoinderError


@pytest.fixture
def draft(desk, profile):
    return desk.drafts.write(desk.inbox.paste(profile, "When do we meet?").id, "On Tuesday.")


def test_an_edit_is_kept_whatever_it_breaks(desk, draft):
    edited = desk.drafts.edit(draft.id, "a" * 301)
    assert desk.drafts.get(draft.id).text == "a" * 301
    assert [(v.rule, v.start, v.end) for v in edited.metadata.violations] == [
        ("length.max", 300, 301)
    ]


def test_edits_from_two_tabs_both_survive(desk, draft):
    desk.drafts.edit_or_branch(draft.id, "On Friday.", seen=["On Tuesday."])
    desk.drafts.edit_or_branch(draft.id, "On Monday.", seen=["On Tuesday."])
    versions = desk.drafts.versions(draft.opportunity_id)
    assert [(v.version, v.text) for v in versions] == [(1, "On Friday."), (2, "On Monday.")]


def test_a_dismissed_draft_is_closed(desk, draft):
    assert desk.drafts.dismiss(draft.id).dismissed_at
    with pytest.raises(RejoinderError, match="already dismissed"):
        desk.drafts.edit(draft.id, "On Friday.")


def test_the_users_own_reply_is_no_model_output(desk, profile, draft):
    assert draft.metadata.model is None
    assert desk.telemetry.figures(profile).stats().drafts == 0


def test_profile_names_are_unique_in_any_case(desk):
    work = desk.profiles.create("Work")
    assert desk.profiles.find(" work ") == work
    with pytest.raises(RejoinderError, match="already a profile"):
        desk.profiles.create("WORK")


def test_one_blank_version_is_enough(desk, draft):
    assert desk.drafts.write(draft.opportunity_id) == desk.drafts.write(draft.opportunity_id)
