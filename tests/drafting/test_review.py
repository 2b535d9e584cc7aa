import pytest

from rejoinder import RejoinderError
from rejoinder.telemetry.report import Scope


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


def test_a_stale_tab_that_typed_nothing_brings_nothing_back(desk, draft):
    desk.drafts.edit(draft.id, "On Friday.")
    desk.drafts.edit_or_branch(draft.id, "On Tuesday.", seen=["On Tuesday."])
    assert [v.text for v in desk.drafts.versions(draft.opportunity_id)] == ["On Friday."]


def test_a_dismissed_draft_is_closed(desk, draft):
    assert desk.drafts.dismiss(draft.id).dismissed_at
    with pytest.raises(RejoinderError, match="already dismissed"):
        desk.drafts.edit(draft.id, "On Friday.")


def test_a_dismissal_keeps_its_reason_until_it_is_restored(desk, draft):
    assert desk.drafts.dismiss(draft.id, " Too curt ").dismissal_reason == "Too curt"
    restored = desk.drafts.restore(draft.id)
    assert (restored.status, restored.dismissal_reason) == ("draft", "")
    with pytest.raises(RejoinderError, match="Only a dismissed draft"):
        desk.drafts.restore(draft.id)


def test_a_posted_draft_is_closed(desk, draft):
    desk.tables.drafts.change(draft.id, status="posted")
    for change in (desk.drafts.edit, desk.drafts.dismiss):
        with pytest.raises(RejoinderError, match="already posted"):
            change(draft.id, "On Friday.")


def test_line_endings_are_no_conflict(desk, draft):
    desk.drafts.edit(draft.id, "One\r\ntwo")
    assert desk.drafts.edit_or_branch(draft.id, "One\nthree", seen=["One\ntwo"]).id == draft.id


def test_ignoring_one_violation_leaves_its_twin_and_follows_edits(desk, draft):
    desk.drafts.edit(draft.id, "I utilize straw, and you utilize bark.")
    desk.drafts.ignore(draft.id, [("tell.phrase", 25, 32)])
    metadata = desk.drafts.edit(draft.id, "Well, I utilize straw, and you utilize bark.").metadata
    assert ([v.start for v in metadata.violations], [v.start for v in metadata.ignored]) == (
        [8],
        [31],
    )
    assert desk.drafts.edit(draft.id, "I utilize straw.").metadata.ignored == []


def test_a_block_cannot_be_ignored(desk, draft):
    assert desk.drafts.edit(draft.id, "a" * 301).blocked
    with pytest.raises(RejoinderError, match="can't be ignored"):
        desk.drafts.ignore(draft.id, [("length.max", 300, 301)])


def test_a_change_of_rules_reaches_an_open_draft(desk, profile, draft):
    desk.rules.update(profile, banned_terms=["tuesday"])
    assert desk.drafts.recheck(draft.id).blocked
    desk.rules.set_action(profile, "banned.term", "off")
    assert desk.drafts.recheck(draft.id).metadata.violations == []


def test_templates_are_saved_and_deleted(desk, profile):
    first, *others = desk.templates.all(profile)
    own = desk.templates.add(profile, "Bug", "Fixed in {version}.")
    desk.templates.remove(profile, first.id)
    assert desk.templates.all(profile) == [*others, own]
    with pytest.raises(RejoinderError, match="already a template"):
        desk.templates.add(profile, "bug", "Fixed.")


def test_the_users_own_reply_is_no_model_output(desk, profile, draft):
    assert draft.metadata.model is None
    assert desk.telemetry.report(Scope(profile=profile)).headline().drafts == 0


def test_profile_names_are_unique_in_any_case(desk):
    work = desk.profiles.create("Work")
    assert desk.profiles.find(" work ") == work
    with pytest.raises(RejoinderError, match="already a profile"):
        desk.profiles.create("WORK")


def test_one_blank_version_is_enough(desk, draft):
    assert desk.drafts.write(draft.opportunity_id) == desk.drafts.write(draft.opportunity_id)
