from collections.abc import Sequence

from rejoinder import discipline
from rejoinder.errors import InvalidStatus
from rejoinder.platforms import Platform, platform_named
from rejoinder.records import Tables
from rejoinder.records.drafts import Draft, DraftMetadata, Violation
from rejoinder.records.traces import Trace
from rejoinder.shapes import new_id, now
from rejoinder.text.limits import accept

# Found while drafting, against the evidence. They hold for as long as their words stay.
KEPT_THROUGH_EDITS = ("support.", "leak.file", "leak.pointer")


class Drafts:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def get(self, draft_id: str) -> Draft:
        return self._tables.drafts.get(draft_id)

    def versions(self, opportunity_id: str) -> list[Draft]:
        """Oldest first."""
        return self._tables.drafts.find(opportunity_id=opportunity_id)

    def latest_open(self, profile_id: str) -> Draft | None:
        return self._tables.drafts.latest(profile_id=profile_id, status="draft")

    def trace(self, draft_id: str) -> Trace | None:
        return self._tables.traces.latest(id=self.get(draft_id).metadata.trace_id)

    def write(self, opportunity_id: str, text: str = "") -> Draft:
        """A version in the user's own words, with no model."""
        accept(text, "reply", may_be_empty=True)
        opportunity = self._tables.opportunities.get(opportunity_id)
        latest = self._tables.drafts.latest(opportunity_id=opportunity_id)
        if latest and (latest.status, latest.first_output, latest.text) == ("draft", None, text):
            return latest  # a second press adds no second blank page
        platform = platform_named(opportunity.platform)
        metadata = DraftMetadata(
            constraints=platform.constraints, violations=discipline.violations(text, platform)
        )
        return self._tables.add_version(
            Draft(
                opportunity_id=opportunity.id,
                profile_id=opportunity.profile_id,
                text=text,
                metadata=metadata,
            )
        )

    def edit(self, draft_id: str, text: str) -> Draft:
        """Save the text, whatever rules it breaks: the user's words are never turned away."""
        accept(text, "reply", may_be_empty=True)
        with self._tables.transaction():
            draft = self._open(draft_id, "edited")
            opportunity = self._tables.opportunities.get(draft.opportunity_id)
            violations = _violations_after_edit(draft, text, platform_named(opportunity.platform))
            metadata = draft.metadata.model_copy(update={"violations": violations})
            return self._tables.drafts.change(
                draft_id, text=text, metadata=metadata, updated_at=now()
            )

    def edit_or_branch(self, draft_id: str, text: str, *, seen: Sequence[str]) -> Draft:
        """Edit; but if the stored text is none that the editor has `seen`, save a new version."""
        with self._tables.transaction():
            draft = self.get(draft_id)
            if draft.text == text:
                return draft
            if draft.status != "draft" or draft.text not in seen:
                copy = {"id": new_id(), "status": "draft", "dismissed_at": None}
                draft = self._tables.add_version(draft.model_copy(update=copy))
            return self.edit(draft.id, text)

    def dismiss(self, draft_id: str) -> Draft:
        with self._tables.transaction():
            self._open(draft_id, "dismissed")
            return self._tables.drafts.change(draft_id, status="dismissed", dismissed_at=now())

    def _open(self, draft_id: str, action: str) -> Draft:
        draft = self.get(draft_id)
        if draft.status != "draft":
            raise InvalidStatus(
                f"This draft is already {draft.status}, so it can't be {action}.",
                "Write a new version instead.",
            )
        return draft


def _violations_after_edit(draft: Draft, text: str, platform: Platform) -> list[Violation]:
    found = discipline.violations(text, platform)
    for old in draft.metadata.violations:
        flagged = draft.text[old.start : old.end]
        if old.rule.startswith(KEPT_THROUGH_EDITS) and (at := text.find(flagged)) >= 0:
            found.append(old.model_copy(update={"start": at, "end": at + len(flagged)}))
    return found
