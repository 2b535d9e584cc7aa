"""Rewrites of a draft or any other text, how far they can be trusted, and what the user took."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import PurePath
from typing import NamedTuple

import regex
from rapidfuzz import fuzz, process

from rejoinder.drafting.claims import Checker
from rejoinder.drafting.drafts import Drafts
from rejoinder.drafting.evidence import UNANALYSED, EvidenceGatherer
from rejoinder.drafting.rewriting import Rewriter, asked_of, kind_of, safe_changes
from rejoinder.errors import (
    DownloadFailed,
    IndexUnavailable,
    InvalidInput,
    InvalidStatus,
    ModelError,
)
from rejoinder.files import decode
from rejoinder.llm.models import Model, Models
from rejoinder.llm.prompt_versions import Prompts
from rejoinder.llm.prompts import built_in
from rejoinder.llm.spending import Recorder
from rejoinder.notes.library import Notes
from rejoinder.notes.records import Hit
from rejoinder.progress import Progress, prefixed, unreported
from rejoinder.rules import support
from rejoinder.rules.brief import Output
from rejoinder.rules.engine import run
from rejoinder.settings import Configuration
from rejoinder.store.drafts import (
    Citation,
    Draft,
    RewriteOptions,
    SuggestedChange,
    Suggestion,
    SuggestionMetadata,
    Support,
)
from rejoinder.store.runs import Trace
from rejoinder.store.tables import Tables
from rejoinder.text.diff import Change
from rejoinder.text.input import MAX_CHARACTERS, accept
from rejoinder.text.spans import EMAIL, HANDLE, LINK, NUMBER, Span, lazy_pattern, sentences
from rejoinder.text.words import terms

MAX_OPTION = 300
MAX_BATCH = 50
PLAIN_REWRITE = RewriteOptions()


class RoundtableAdvice(NamedTuple):
    """What a roundtable wants changed. Its seats have read a stranger's post, so it is quoted."""

    advice: Sequence[str]
    passages: Sequence[Citation]


class Suggestions:
    """Makes and stores rewrites, and records which changes the user took."""

    def __init__(
        self,
        tables: Tables,
        models: Models,
        notes: Notes,
        configuration: Configuration,
        prompts: Prompts,
    ) -> None:
        self._tables, self._models, self._notes = tables, models, notes
        self._configuration, self._prompts = configuration, prompts

    def suggest(
        self,
        profile_id: str,
        text: str,
        wish: RewriteOptions = PLAIN_REWRITE,
        *,
        name: str = "",
        progress: Progress = unreported,
    ) -> Suggestion:
        self.verify({name: text}, wish)
        suggestion, recorder = self._compose(profile_id, text, wish, None, progress)
        return self._store(suggestion.model_copy(update={"name": name}), recorder)

    def for_draft(
        self,
        draft_id: str,
        wish: RewriteOptions = PLAIN_REWRITE,
        *,
        progress: Progress = unreported,
        from_roundtable: RoundtableAdvice | None = None,
    ) -> Suggestion:
        """The draft stays as it is until changes are accepted."""
        draft = self._tables.drafts.get(accept(draft_id, "draft's id"))
        if draft.status != "draft":
            raise InvalidStatus(f"This draft is already {draft.status}.", "Write a new version.")
        self.verify({"": draft.text}, wish)
        made = self._compose(draft.profile_id, draft.text, wish, draft, progress, from_roundtable)
        return self._store(*made)

    def batch(
        self,
        profile_id: str,
        texts: Mapping[str, str],
        wish: RewriteOptions,
        progress: Progress = unreported,
    ) -> list[Suggestion]:
        """By name. A failure doesn't stop the rest, and is raised once they are stored."""
        self.verify(texts, wish)
        made, failures = [], {}
        for number, (name, text) in enumerate(texts.items(), 1):
            numbered = prefixed(
                progress, (f"Text {number} of {len(texts)}: " if len(texts) > 1 else "")
            )
            try:
                made.append(self.suggest(profile_id, text, wish, name=name, progress=numbered))
            except ModelError as error:
                if len(texts) == 1:
                    raise
                failures[name] = error
        if failures:
            first = next(iter(failures.values()))
            raise ModelError(
                f"No suggestion for {', '.join(failures)}. {first.cause}",
                first.advice,
                retryable=first.retryable,
                in_settings=first.in_settings,
            )
        return made

    def verify(self, texts: Mapping[str, str], wish: RewriteOptions) -> None:
        """Raise now what a model's turn would only delay."""
        if len(texts) > MAX_BATCH:
            raise InvalidInput(f"A batch may have {MAX_BATCH} texts.", "Split it up.")
        for name, text in texts.items():
            accept(text, f"text of {name}" if name else "text")
        for field in ("tone", "audience", "instruction", "model"):
            accept(getattr(wish, field), field, may_be_empty=True, limit=MAX_OPTION)

    def get(self, suggestion_id: str) -> Suggestion:
        return self._tables.suggestions.get(accept(suggestion_id, "suggestion's id"))

    def newest(self, profile_id: str, limit: int = 50, offset: int = 0) -> list[Suggestion]:
        return self._tables.suggestions.find(
            profile_id=profile_id, newest_first=True, limit=limit, offset=offset
        )

    def count(self, profile_id: str) -> int:
        return self._tables.suggestions.count(profile_id=profile_id)

    def of_draft(self, draft_id: str) -> list[Suggestion]:
        """Newest first."""
        return self._tables.suggestions.find(draft_id=draft_id, newest_first=True)

    def decide(
        self, suggestion_id: str, accepted: Collection[str], rejected: Collection[str] = ()
    ) -> Suggestion:
        """Replaces earlier decisions. A change in neither list is open again."""
        suggestion = self.get(suggestion_id)
        suggestion.diff.apply([*accepted, *rejected])  # refuses an unknown id
        ids = [change.id for change in suggestion.changes]
        return self._tables.suggestions.change(
            suggestion_id,
            accepted=[each for each in ids if each in accepted],
            rejected=[each for each in ids if each in rejected and each not in accepted],
        )

    def mark(self, suggestion_id: str, statuses: Mapping[str, str]) -> Suggestion:
        """Some changes as accepted, rejected or pending; what another tab decided stays."""
        with self._tables.transaction():
            merged = self.get(suggestion_id).statuses | dict(statuses)
            accepted, rejected = (
                [each for each in merged if merged[each] == status]
                for status in ("accepted", "rejected")
            )
            return self.decide(suggestion_id, accepted, rejected)

    def take(self, suggestion_id: str, accepted: Collection[str]) -> Suggestion:
        """Accept these changes and no others, in the suggestion's draft too if it has one."""
        with self._tables.transaction():
            before = self.get(suggestion_id)
            after = self.decide(suggestion_id, accepted, before.rejected)
            if before.draft_id:
                drafts = Drafts(self._tables)
                if drafts.get(before.draft_id).text != before.result:
                    raise InvalidStatus(
                        "The draft has been edited since this suggestion.",
                        "Take the changes in the inbox, or ask for a new suggestion.",
                    )
                drafts.edit(before.draft_id, after.result)
            return after

    def _store(self, suggestion: Suggestion, recorder: Recorder) -> Suggestion:
        trace = Trace(
            id=suggestion.id,
            profile_id=suggestion.profile_id,
            opportunity_id=suggestion.opportunity_id or "",
            note_paths=recorder.note_paths,
            steps=recorder.steps,
        )
        with self._tables.transaction():
            self._tables.traces.add(trace)
            return self._tables.suggestions.add(suggestion)

    def _compose(
        self,
        profile_id: str,
        text: str,
        wish: RewriteOptions,
        draft: Draft | None,
        progress: Progress,
        from_roundtable: RoundtableAdvice | None = None,
    ) -> tuple[Suggestion, Recorder]:
        model, remarks = self._models.named(wish.model), []
        if draft:
            model.cleared_for(self._tables.opportunities.get(draft.opportunity_id))
        model.download(progress)
        recorder, hits_found = Recorder(), list[Hit]()

        @cache
        def notes_on(words: str, *, as_evidence: bool = False) -> str:
            progress("Searching your notes")
            try:
                with recorder.step("search", queries=[words]) as details:
                    if as_evidence:
                        hits = self._notes.evidence(
                            profile_id, [words], condensed=model.profile.reads_first
                        )
                    else:
                        hits = self._notes.search(profile_id, words[:MAX_CHARACTERS]).hits
                    details["hits"] = [hit.to_json() for hit in hits]
            except (IndexUnavailable, DownloadFailed) as error:
                remarks.append(f"Your notes were not used. {error}")
                return ""
            recorder.note_paths += [hit.source for hit in hits]
            hits_found.extend(hits if as_evidence else ())
            return "\n".join(hit.text for hit in hits)

        evidence = notes_on(text, as_evidence=True) if wish.type == "expand" else ""
        prompt = self._prompts.active("suggestions", model.profile)
        if from_roundtable:
            prompt = built_in("mending")
            evidence = "\n".join(passage.text for passage in from_roundtable.passages)
            recorder.note_paths += [passage.source for passage in from_roundtable.passages]
            hits_found += [Hit.of(each) for each in from_roundtable.passages]
        limit = draft.metadata.constraints.max_length if draft else None
        rewriter = Rewriter(model, prompt, wish, [evidence] if evidence else [], limit, progress)
        rewriter.recorder, rewriter.advice = (
            recorder,
            from_roundtable.advice if from_roundtable else (),
        )
        suggested = rewriter.rewrite(text)
        if rewriter.left_out:
            remarks.append("Some changes were left out, to keep the links, code and structure.")
        found = safe_changes(text, suggested)
        why: dict[str, str] = {}
        if (
            found and model.profile.discerning
        ):  # a small model would take longer over these than the text
            progress("Asking for the reasons")
            try:
                why, _ = asked_of(model, text, found, wish, progress, recorder)
            except ModelError as error:
                remarks.append(f"Reasons only name the kind of change. {error.cause}")
        known = "\n".join((text, wish.instruction, evidence))
        warnings = made_up_facts(suggested, found, known, notes_on)
        support: list[Support] = []
        if draft and found:
            checker = self._checker(draft, hits_found, model, recorder, progress)
            warnings = unbacked(suggested, found, checker) | warnings
            support = checker.support(suggested)
            if checker.by_words_only:
                remarks.append("No model could check its claims, so only words were compared.")
        progress("Saving")  # the last moment to cancel
        suggestion = Suggestion(
            profile_id=profile_id,
            draft_id=draft.id if draft else None,
            opportunity_id=draft.opportunity_id if draft else None,
            wish=wish,
            original=text,
            suggested=suggested,
            changes=[
                SuggestedChange(
                    **dict(change) | {"reason": why.get(change.id) or kind_of(change, wish)},
                    warning=warnings.get(change.id),
                )
                for change in found
            ],
            support=support,
            metadata=SuggestionMetadata(
                model=model.name,
                confidence=confidence(text, suggested, len(warnings) + rewriter.left_out),
                prompt_version=prompt.version,
                reasons_by_model=bool(why),
                remarks=list(dict.fromkeys(remarks)),
                milliseconds=recorder.elapsed,
                tokens=recorder.tokens,
                cost=recorder.cost,
            ),
        )
        return suggestion, recorder

    def _checker(
        self, draft: Draft, found: list[Hit], model: Model, recorder: Recorder, progress: Progress
    ) -> Checker:
        """A rewrite may rest on the draft's evidence, and on what the user typed into it."""
        post = self._tables.opportunities.get(draft.opportunity_id)
        profile, settings = self._tables.profiles.get(draft.profile_id), self._configuration.load()
        cited = self._notes.still_shown(profile.id, draft.metadata.citations)
        passages = [*(Hit.of(each) for each in cited), *found]
        recorder.note_paths += [hit.source for hit in passages]
        suggested = [
            (each.suggested, each.result) for each in self.of_draft(draft.id) if each.accepted
        ]
        models_words = [draft.offered or "", *chain(*suggested)]
        said = [span.of(draft.text) for span in sentences(draft.text)]
        typed = [each for each in said if not any(each in text for text in models_words)]
        analysis, care = post.analysis or UNANALYSED, draft.metadata.care
        gatherer = EvidenceGatherer(post, analysis, care, self._notes, settings)
        brief = gatherer.brief(profile, passages, self._tables, model.profile)
        brief = replace(brief, users_sentences=typed)
        judge = self._models.judge_of(model)
        return Checker(brief, judge, settings.min_entailment, recorder, progress)


SAME_WORD = 80  # out of 100: near enough to be a corrected spelling
OTHER_LINK = lazy_pattern(r"(?<=\]\()[^\s()]+|\b(?:[\w-]++\.)+[a-z]{2,}/[\w/-]+")
LIST_NUMBER = lazy_pattern(r"(?<=^[ \t>]*)\d+(?=[.)] )", regex.MULTILINE)


def made_up_facts(
    suggested: str, changes: Sequence[Change], known: str, notes_on: Callable[[str], str]
) -> dict[str, str]:
    """By change id, for each number, link or handle that is neither `known` nor in the notes."""
    found: dict[str, str] = {}
    backed = {value for _, _, value in _facts(known)}
    said = sentences(suggested)
    for span, kind, value in _facts(suggested):
        if value in backed:
            continue
        sentence = next(each.of(suggested) for each in said if span.start < each.end)
        if all(value != noted for _, _, noted in _facts(notes_on(sentence))):
            warning = f"The {kind} {span.of(suggested)} is in neither your text nor your notes."
            for change_id in _changes_at(span, changes):
                found[change_id] = f"{found.get(change_id, '')} {warning}".lstrip()
    return found


def unbacked(suggested: str, changes: Sequence[Change], checker: Checker) -> dict[str, str]:
    """By change id, for those that reach into what the evidence doesn't bear out."""
    checker.check(suggested)
    return {
        change_id: violation.message
        for violation in run(support.RULES, Output(suggested, checker.brief, checker.verdicts))
        if violation.rule != support.TAKES_SIDE  # the user may have taken it
        for change_id in _changes_at(Span(violation.start, violation.end), changes)
    }


def confidence(original: str, suggested: str, doubts: int) -> float:
    """The share of content words that the two texts have in common, halved for each doubt."""
    old, new = terms(original), terms(suggested)
    shared = sum(
        term in other
        or bool(process.extractOne(term, other, scorer=fuzz.ratio, score_cutoff=SAME_WORD))
        for own, other in ((old, new), (new, old))
        for term in own
    )
    return round((shared / (len(old) + len(new)) if old or new else 1) * 0.5**doubts, 2)


def _facts(text: str) -> Iterator[tuple[Span, str, str]]:
    kinds = {LINK: "link", OTHER_LINK: "link", EMAIL: "address", HANDLE: "handle", LIST_NUMBER: ""}
    for pattern, kind in kinds.items():
        yield from ((Span(*m.span()), kind, m[0]) for m in pattern.finditer(text) if kind)
        text = pattern.sub(lambda match: " " * len(match[0]), text)
    for match in NUMBER.finditer(text):
        yield Span(*match.span()), "number", regex.sub(r",(?=\d{3}\b)", "", match[0])


def _changes_at(span: Span, changes: Sequence[Change]) -> Iterator[str]:
    """Those that reach into a span of the suggested text."""
    shift = 0
    for change in changes:
        start = change.position.start + shift
        end = start + len(change.suggested)
        shift = end - change.position.end
        if (start < span.end and span.start < end) or span.start <= start == end <= span.end:
            yield change.id


def texts_of(files: Sequence[tuple[str, bytes]]) -> dict[str, str]:
    if not files:
        raise InvalidInput("There is no file to rewrite.", "Choose one or more first.")
    texts: dict[str, str] = {}
    for number, (name, data) in enumerate(files, 1):
        try:
            twin = PurePath(name).with_stem(f"{PurePath(name).stem} ({number})").name
            texts[twin if name in texts else name] = decode(data)
        except ValueError as error:
            raise InvalidInput(f"{name} can't be read: {error}.", "Save it as UTF-8.") from None
    return texts
