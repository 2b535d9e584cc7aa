"""Has the model write, and holds what it wrote to the rules."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import regex

from rejoinder import discipline
from rejoinder.discipline.length import OVERLONG, TOO_LONG
from rejoinder.drafting.brief import Brief
from rejoinder.drafting.fitness import (
    ECHO,
    EMERGENCY,
    FRAGMENT,
    LOOP,
    LOST_POINT,
    SAID_BEFORE,
    SAME_VARIANT,
    misfits,
)
from rejoinder.drafting.grounding import ground
from rejoinder.drafting.support import CLAIM_TERMS, FAMILY
from rejoinder.errors import ConstraintViolation
from rejoinder.models import Completion, Model
from rejoinder.models.interface import OnText
from rejoinder.models.recorder import Recorder
from rejoinder.progress import Progress
from rejoinder.prompts import Prompt
from rejoinder.records.drafts import Violation
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import sentences
from rejoinder.text.terms import content_words, terms

CUT_OFF = "length.cut_off"
EMPTY = "length.empty"
NEVER_OFFERED = (EMPTY, ECHO, FRAGMENT, LOOP, SAME_VARIANT, EMERGENCY)
LABEL = lazy_pattern(r"\A(?:(?:my )?(?:reply|response|answer|draft):\s+|> ?)", regex.IGNORECASE)
IN_QUOTES = lazy_pattern(r'["“]([^"“”]+)["”]')
LEANS = lazy_pattern(
    r"""(?:it|its|they|their|he|she|this|that|these|those|such|and|but|so|or|also|however|instead
    |then|thus|alternatively|additionally|otherwise|another|for[ ](?:example|instance))\b""",
    regex.VERBOSE | regex.IGNORECASE,
)
SUBSTANCE = lazy_pattern(r"[\w\p{Extended_Pictographic}]")


@dataclass(frozen=True)
class Reply:
    text: str
    violations: list[Violation]  # those that remain
    shortened: bool = False
    excerpt: bool = False

    @property
    def faults(self) -> list[Violation]:
        return discipline.enforced(self.violations)


@dataclass
class Writer:
    brief: Brief
    model: Model
    prompt: Prompt
    recorder: Recorder
    on_text: OnText
    progress: Progress
    first_output: str = ""
    # A note's best sentences, of those that pass the given test.
    excerpts: Callable[[Callable[[str], bool]], Iterable[str]] = lambda usable: ()

    def write(self, max_reasks: int) -> Reply:
        request = self.brief.request(self.prompt)
        attempts: list[Reply] = []
        for asked in range(max_reasks + 1):
            self.progress("Asking again, to meet the rules" if asked else "Writing")
            with self.recorder.step(
                "rewriting" if asked else "writing", request=request.to_json()
            ) as details:
                completion = self.model.write(request, self.on_text, self.progress)
                self.recorder.charge(completion, details)
            attempts.append(reply := self._checked(completion))
            if not reply.faults:
                return reply
            if self.brief.small_model and reply in attempts[:-1]:
                break  # it would only write that once more, slowly
            request = self.prompt.corrected(request, completion.text, self._problems(reply))
        try:
            return self._best_of(attempts)
        except ConstraintViolation as error:
            platform = self.brief.platform
            error.length, error.limit = platform.count(attempts[-1].text), platform.limit
            raise

    def _checked(self, completion: Completion) -> Reply:
        with self.recorder.step("checking") as details:
            output = _unwrapped(completion.text)
            self.first_output = self.first_output or output
            found = self._violations(output, completion.cut_off)
            self.recorder.violations.append(found)
            text = self._cleaned(output)
            if self.brief.small_model:
                text = self._without_unsupported_ending(text)
            details |= {"output": output, "violations": [v.to_json() for v in found]}
            details["cleaned"] = text
            remaining = found if text == output else self._violations(text, completion.cut_off)
            return Reply(text, remaining)

    def _cleaned(self, text: str) -> str:
        return discipline.clean(text, self.brief.platform, self.brief.profile.rules)

    def _without_unsupported_ending(self, text: str) -> str:
        """Small models tend to answer, then run on from memory. The answer can stand alone."""
        faults = discipline.enforced(misfits(text, self.brief))
        starts = [fault.start for fault in faults if fault.rule.startswith(FAMILY)]
        sound = [span for span in sentences(text) if starts and span.end <= min(starts)]
        kept = text[: sound[-1].end] if sound else ""
        if point := terms(self.brief.point):
            made = point & terms(text)
            return kept if made and made <= terms(kept) else text
        return kept if len(content_words(kept)) >= CLAIM_TERMS else text

    def _violations(self, text: str, cut_off: bool = False) -> list[Violation]:
        return violations_in(text, self.brief, cut_off=cut_off)

    def _problems(self, reply: Reply) -> list[str]:
        problems = [_named(fault, reply.text) for fault in reply.faults]
        if _breaks(reply, *OVERLONG, CUT_OFF):
            # Models can't count characters, but they can aim for a number of words.
            problems.append(f"Keep only the main point, in {self.brief.target_length // 9} words.")
        return list(dict.fromkeys(problems))

    def _best_of(self, attempts: list[Reply]) -> Reply:
        fitted = [self._fitted(self._salvaged(attempt)) for attempt in reversed(attempts)]
        usable = [reply for reply in fitted if not _breaks(reply, *NEVER_OFFERED)]
        if backed := [reply for reply in usable if not _breaks(reply, FAMILY)]:
            return min(backed, key=_badness)
        if self.brief.small_model and self.brief.approach == "answer":
            parts = (self._fitted(self._backed_part(attempt.text)) for attempt in attempts)
            if part := next((p for p in parts if not _breaks(p, FAMILY, *NEVER_OFFERED)), None):
                return part
        strayed = any(_breaks(reply, FAMILY, EMPTY, ECHO, FRAGMENT, LOOP) for reply in attempts)
        if strayed and self.brief.approach == "answer" and (excerpt := self._excerpt()):
            return excerpt
        if usable:
            return min(usable, key=_badness)
        if self.brief.approach == "emergency":
            raise ConstraintViolation(
                f"{self.model.title} wrote no clear advice to get help.",
                "Write the reply yourself, and tell them to call their local emergency number.",
            )
        if excess := self.brief.platform.excess(attempts[-1].text):
            raise ConstraintViolation(
                f"The reply doesn't fit, even cut to its first sentence: {excess}",
                "Draft again with a short point, or write the reply yourself.",
            )
        raise ConstraintViolation(
            f"{self.model.title} wrote nothing that could be a reply.",
            "Draft again with a point, choose another model, or write the reply yourself.",
        )

    def _backed_part(self, text: str) -> Reply:
        """Its backed sentences, but none that leans on one that is gone."""
        backed = {each.span for each in ground(text, self.brief) if each.bases}
        kept, follows_a_gap = [], False
        for span in sentences(text):
            follows_a_gap = span not in backed or (
                follows_a_gap and bool(LEANS.match(text, span.start))
            )
            kept += [] if follows_a_gap else [span.of(text)]
        part = " ".join(kept) if len(content_words(" ".join(kept))) >= CLAIM_TERMS else ""
        return Reply(part, self._violations(part))

    def _excerpt(self) -> Reply | None:
        def stands_alone(sentence: str) -> bool:
            rules = (TOO_LONG, "leak.", "closer.", "opener.", "banned.", FRAGMENT, SAID_BEFORE)
            found = Reply(sentence, self._violations(sentence))
            return not (sentence.endswith("?") or sentence.startswith("Which ")) and not _breaks(
                found, *rules
            )

        for excerpt in self.excerpts(stands_alone):
            text = self._cleaned(excerpt)
            reply = self._fitted(Reply(text, self._violations(text)))
            if not _breaks(reply, *NEVER_OFFERED):
                return replace(reply, excerpt=True, shortened=False)
        return None

    def _salvaged(self, reply: Reply) -> Reply:
        """With no evidence at all, a claim is not worth showing even with a warning. Nor is a
        question, in an emergency."""
        rules = (FAMILY, EMERGENCY)
        if self.brief.has_evidence or not _breaks(reply, *rules):
            return reply
        starts = [fault.start for fault in reply.faults if fault.rule.startswith(rules)]
        text = " ".join(
            span.of(reply.text)
            for span in sentences(reply.text)
            if not any(span.start <= start < span.end for start in starts)
        )
        return Reply(text, self._violations(text, _breaks(reply, CUT_OFF)))

    def _fitted(self, reply: Reply) -> Reply:
        if not _breaks(reply, *OVERLONG, CUT_OFF):
            return reply
        cut = discipline.cut_to_fit(reply.text, self.brief.platform, self.brief.profile.rules)
        if (cut or reply.text) == reply.text and not _breaks(reply, TOO_LONG, CUT_OFF):
            return reply  # one long sentence, which the platform would still take
        text = self._cleaned(cut)
        return Reply(text, self._violations(text), shortened=True)


def violations_in(text: str, brief: Brief, *, cut_off: bool = False) -> list[Violation]:
    found = discipline.violations(text, brief.platform, brief.profile.rules)
    found += misfits(text, brief)
    if cut_off:
        message = "It ran on until it was stopped."
        found.append(Violation(rule=CUT_OFF, start=0, end=len(text), message=message))
    if not SUBSTANCE.search(text):
        found.append(Violation(rule=EMPTY, start=0, end=len(text), message="It says nothing."))
    return found


def _breaks(reply: Reply, *rules: str) -> bool:
    return any(fault.rule.startswith(rules) for fault in reply.faults)


def _badness(reply: Reply) -> tuple[bool, bool, int, bool]:
    blocked = any(fault.action == "block" for fault in reply.faults)
    return blocked, _breaks(reply, LOST_POINT), len(reply.faults), reply.shortened


def _named(fault: Violation, text: str) -> str:
    """The user's own message may not say which words it is about."""
    if not fault.rule.startswith("banned.own"):
        return fault.message
    return f'Don\'t write "{text[fault.start : fault.end]}". {fault.message}'


def _unwrapped(output: str) -> str:
    """Without a label or quotation marks around the whole, which would hide it from the rules."""
    text = LABEL.sub("", output)
    return match[1].strip() if (match := IN_QUOTES.fullmatch(text)) else text
