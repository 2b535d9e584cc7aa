"""What the user does with drafts: read, write, edit and dismiss them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from rejoinder.drafting.claims import closest
from rejoinder.errors import InvalidInput, InvalidStatus
from rejoinder.rules import engine
from rejoinder.rules.platforms import THREAD_POSTS, Platform, platform_for
from rejoinder.rules.support import UNSUPPORTED
from rejoinder.schema import new_id, now
from rejoinder.store.drafts import NOT_POSTED, Draft, DraftMetadata, Suggestion, Support, Violation
from rejoinder.store.profiles import Rulebook
from rejoinder.store.runs import Trace
from rejoinder.store.tables import Tables
from rejoinder.text.diff import followed
from rejoinder.text.input import accept
from rejoinder.text.spans import Span, last_link, links, sentences

# Found while drafting, against the evidence. They hold for as long as their words stay.
KEPT_THROUGH_EDITS = ("support.", "leak.file", "leak.pointer")
MAX_REASON = 300
NOT_CLOSED = NOT_POSTED | {"dismissed_at": None}

Place = tuple[str, int, int]  # a violation's rule, start and end


class Drafts:
    """Reads, edits and dismisses stored drafts."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def get(self, draft_id: str) -> Draft:
        return self._tables.drafts.get(accept(draft_id, "draft's id"))

    def versions(self, opportunity_id: str) -> list[Draft]:
        """Oldest first."""
        return self._tables.drafts.find(opportunity_id=opportunity_id)

    def choose(self, draft_id: str) -> None:
        """Make this the version that its post opens on."""
        with self._tables.transaction():
            if self.get(draft_id).status in ("draft", "dismissed"):
                self._tables.drafts.change(draft_id, chosen_at=now())

    def count(self, opportunity_id: str) -> int:
        return self._tables.drafts.count(opportunity_id=opportunity_id)

    def trace(self, draft_id: str) -> Trace | None:
        return self._tables.traces.latest(id=self.get(draft_id).metadata.trace_id)

    def platform(self, opportunity_id: str) -> Platform:
        """Where the reply goes, with the limit that the profile gives it."""
        return self._terms(opportunity_id)[0]

    def write(self, opportunity_id: str, text: str = "") -> Draft:
        """A version in the user's own words, with no model."""
        accept(text, "reply", may_be_empty=True)
        opportunity = self._tables.opportunities.get(opportunity_id)
        latest = self._tables.drafts.latest(opportunity_id=opportunity_id)
        if latest and (latest.status, latest.first_output, latest.text) == ("draft", None, text):
            return latest  # a second press adds no second blank page
        platform, rules = self._terms(opportunity_id)
        metadata = DraftMetadata(
            constraints=engine.constraints(platform, rules),
            violations=engine.violations(text, platform, rules),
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
            self._tables.void_approvals(draft_id=accept(draft_id, "draft's id"))
            metadata = self._checked(self._open(draft_id, "edited"), text)
            return self._tables.drafts.change(
                draft_id, text=text, metadata=metadata, updated_at=now()
            )

    def edit_or_branch(self, draft_id: str, text: str, *, seen: Sequence[str]) -> Draft:
        """Edit; but if the stored text is none that the editor has `seen`, save a new version."""
        with self._tables.transaction():
            draft = self.get(draft_id)
            stored = draft.text.replace("\r\n", "\n").replace("\r", "\n")  # as a browser has it
            if text in (draft.text, stored) or list(seen) == [text]:  # nothing was typed
                return draft
            self._tables.void_approvals(draft_id=draft.id)
            draft = self.get(draft.id)  # a draft again, if it was waiting to be sent
            if draft.status != "draft" or {draft.text, stored}.isdisjoint(seen):
                copy = {"id": new_id(), "status": "draft", "dismissal_reason": ""} | NOT_CLOSED
                draft = self._tables.add_version(draft.model_copy(update=copy))
            return self.edit(draft.id, text)

    def unlink(self, draft_id: str) -> Draft:
        """Take off the link at its end. That alone doesn't make the reply the user's own words."""
        with self._tables.transaction():
            draft = self.get(draft_id)
            if not (link := last_link(draft.text)):
                return draft
            if draft.offered:
                self._tables.drafts.change(draft.id, offered=_without(link, draft.offered))
            return self.edit(draft.id, _without(link, draft.text))

    def fits_a_thread(self, draft: Draft) -> bool:
        """Whether `as_thread` would give a reply of several posts that can be sent."""
        platform, text = self.platform(draft.opportunity_id), self._whole(draft)
        if text == draft.text and not platform.excess(text):
            return False
        return not replace(platform, posts=THREAD_POSTS).excess(text)

    def as_thread(self, draft_id: str) -> Draft:
        """Let the reply take several posts. An answer that was shortened comes back whole."""
        with self._tables.transaction():
            draft = self._open(draft_id, "changed")
            self._tables.void_approvals(opportunity_id=draft.opportunity_id)
            self._tables.opportunities.change(draft.opportunity_id, threaded=True)
            if (uncut := draft.metadata.uncut) and self._whole(draft) != draft.text:
                checked = {"violations": uncut.violations, "support": uncut.support, "ignored": []}
                metadata = draft.metadata.model_copy(
                    update=checked | {"uncut": None, "shortened": False}
                )
                text = with_link(uncut.text, metadata, *self._terms(draft.opportunity_id))
                whole = {"text": text, "offered": text, "metadata": metadata}
                draft = self._tables.add_version(
                    draft.model_copy(update=whole | {"id": new_id(), "chosen_at": now()})
                )
            return self.recheck(draft.id)

    def _whole(self, draft: Draft) -> str:
        uncut = draft.metadata.uncut
        return uncut.text if uncut and not draft.in_own_words else draft.text

    def recheck(self, draft_id: str) -> Draft:
        """The draft under today's rules, which may have changed since it was saved."""
        draft = self.get(draft_id)
        if (
            draft.status != "draft"
            or (checked := self._checked(draft, draft.text)) == draft.metadata
        ):
            return draft
        with self._tables.transaction():
            if (current := self.get(draft_id)) != draft:  # edited meanwhile, and so checked
                return current
            return self._tables.drafts.change(draft_id, metadata=checked)

    def violations(self, draft_id: str) -> list[Violation]:
        """Under today's rules, whatever its status."""
        draft = self.get(draft_id)
        return self._checked(draft, draft.text).violations

    def ignore(self, draft_id: str, places: Collection[Place]) -> Draft:
        """Let these violations stand, and no others, for as long as their words stay."""
        with self._tables.transaction():
            metadata = self._open(draft_id, "changed").metadata
            found = _in_order([*metadata.violations, *metadata.ignored])
            if any(_place(v) in places and v.action == "block" for v in found):
                raise InvalidInput(
                    "A rule that blocks can't be ignored.",
                    "Change the text, or the rule on the Rules page.",
                )
            return self._tables.drafts.change(draft_id, metadata=_sorted(metadata, found, places))

    def dismiss(self, draft_id: str, reason: str = "") -> Draft:
        reason = accept(reason, "reason", may_be_empty=True, limit=MAX_REASON).strip()
        with self._tables.transaction():
            self._open(draft_id, "dismissed")
            self._tables.close_failures(draft_id=draft_id)
            return self._tables.drafts.change(
                draft_id, status="dismissed", dismissed_at=now(), dismissal_reason=reason
            )

    def restore(self, draft_id: str) -> Draft:
        with self._tables.transaction():
            if (status := self.get(draft_id).status) != "dismissed":
                raise InvalidStatus(
                    f"Only a dismissed draft can be restored; this one's status is {status}.",
                    "Reload the page.",
                )
            return self._tables.drafts.change(
                draft_id, status="draft", dismissed_at=None, dismissal_reason=""
            )

    def _open(self, draft_id: str, action: str) -> Draft:
        draft = self.get(draft_id)
        if draft.status != "draft":
            raise InvalidStatus(
                f"This draft is already {draft.status}, so it can't be {action}.",
                "Write a new version instead.",
            )
        return draft

    def _terms(self, opportunity_id: str) -> tuple[Platform, Rulebook]:
        opportunity = self._tables.opportunities.get(opportunity_id)
        profile = self._tables.profiles.get(opportunity.profile_id)
        return platform_for(opportunity, profile), profile.rules

    def _checked(self, draft: Draft, text: str) -> DraftMetadata:
        platform, rules = self._terms(draft.opportunity_id)
        found = engine.violations(text, platform, rules)
        # What only drafting can find is carried over, and gives way to the user's own words.
        rechecked = {rule.id for rule in engine.RULES}
        before = [*draft.metadata.violations, *draft.metadata.ignored]
        spans = followed([Span(v.start, v.end) for v in before], draft.text, text)
        ignored = set()
        for old, span in zip(before, spans, strict=True):
            action = rules.actions.get(old.rule, "reask" if old.action != "block" else "block")
            if span and old in draft.metadata.ignored:
                ignored.add((old.rule, *span))
            from_drafting = old.rule not in rechecked and not old.rule.startswith("banned.")
            holds = text == draft.text or old.rule.startswith(KEPT_THROUGH_EDITS)
            if span and from_drafting and holds and action != "off":
                found.append(old.model_copy(update={**span._asdict(), "action": action}))
        taken = [s for s in self._tables.suggestions.find(draft_id=draft.id) if s.accepted]
        if (action := rules.actions.get(UNSUPPORTED, "reask")) != "off":
            flagged = {(v.start, v.end) for v in found if v.rule == UNSUPPORTED}
            found += [
                Violation(rule=UNSUPPORTED, **span._asdict(), message=warning, action=action)
                for span, warning in _warned_of(taken, text).items()
                if span not in flagged
            ]
        metadata = _sorted(draft.metadata, _in_order(found), ignored)
        constraints, support = engine.constraints(platform, rules), _support(draft, taken, text)
        return metadata.model_copy(update={"constraints": constraints, "support": support})


def with_link(text: str, metadata: DraftMetadata, platform: Platform, rules: Rulebook) -> str:
    """Ending with the public address of the passage that it most rests on. A model would garble
    it, so none is shown one."""
    used = Counter(basis.chunk_id for link in metadata.support for basis in link.bases)
    if not used and not metadata.point:  # the check confirmed nothing, so words decide
        used.update(basis.chunk_id for basis in closest(text, metadata.citations)[:1])
    source = max(metadata.citations, key=lambda citation: used[citation.chunk_id], default=None)
    if not (rules.links and source and source.url and used[source.chunk_id]):
        return text
    if metadata.care or links(text):
        return text
    linked = f"{text}\n{source.url}"
    before, after = (len(engine.violations(each, platform, rules)) for each in (text, linked))
    return linked if last_link(linked) and after <= before and not platform.excess(linked) else text


def _without(link: str, text: str) -> str:
    return text.rstrip().removesuffix(link).rstrip()


def wanted_version(versions: list[Draft]) -> Draft:
    """The one that was sent, or else the last that the user picked, changed or asked for."""
    touched = [draft for draft in versions if draft.chosen_at or draft.updated_at]
    # A variant that arrives after one of its set was picked doesn't take its place.
    decided = {draft.metadata.steer.variant_set for draft in touched} - {None}
    others = [draft for draft in versions if draft.metadata.steer.variant_set not in decided]
    gone = [draft for draft in versions if draft.status in ("sending", "posted")]
    return max(gone or touched + others, key=lambda draft: draft.wanted_at)


def _support(draft: Draft, taken: list[Suggestion], text: str) -> list[Support]:
    """A link holds while its sentence stays as it was, in the draft or in a suggestion."""
    whole, cited = sentences(text), {None, *(each.chunk_id for each in draft.metadata.citations)}
    sources = [(draft.text, draft.metadata.support), *((s.suggested, s.support) for s in taken)]
    held: dict[Span, Support] = {}
    for source, backed in sources:
        spans = followed([Span(link.start, link.end) for link in backed], source, text)
        for link, span in zip(backed, spans, strict=True):
            if span and span in whole and all(each.chunk_id in cited for each in link.bases):
                held.setdefault(span, link.model_copy(update=span._asdict()))
    return [held[span] for span in sorted(held)]


def _warned_of(taken: list[Suggestion], text: str) -> dict[Span, str]:
    """The sentences that hold an accepted change which its evidence doesn't bear out."""
    return {
        sentence: change.warning
        for suggestion in taken
        for change, place in zip(suggestion.changes, suggestion.places(text), strict=True)
        if place and change.warning and change.id in suggestion.accepted
        for sentence in sentences(text)
        if sentence.start <= place.end and place.start < sentence.end
    }


def _place(violation: Violation) -> Place:
    return violation.rule, violation.start, violation.end


def _in_order(found: list[Violation]) -> list[Violation]:
    return sorted(found, key=lambda violation: (violation.start, violation.rule))


def _sorted(
    metadata: DraftMetadata, found: list[Violation], places: Collection[Place]
) -> DraftMetadata:
    """Into those that count and those that are ignored."""
    ignored = [v for v in found if _place(v) in places and v.action != "block"]
    standing = [v for v in found if v not in ignored]
    return metadata.model_copy(update={"violations": standing, "ignored": ignored})
