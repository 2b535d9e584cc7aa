"""Has the model write, and holds what it wrote to the rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

import regex

from rejoinder.drafting.claims import Checker
from rejoinder.drafting.small_answer import YES_OR_NO, SmallAnswer
from rejoinder.errors import ConstraintViolation
from rejoinder.llm.backend import Completion, OnText
from rejoinder.llm.models import Model
from rejoinder.llm.prompts import Prompt, prompt_for
from rejoinder.progress import Progress
from rejoinder.rules import engine
from rejoinder.rules.brief import Brief
from rejoinder.rules.length import OVERLONG, TOO_LONG, cut_to_fit
from rejoinder.rules.platforms import THREAD_POSTS
from rejoinder.rules.relevance import (
    CUT_OFF,
    ECHO,
    EMERGENCY,
    EMPTY,
    FRAGMENT,
    LOOP,
    LOST_POINT,
    SAME_VARIANT,
    violations_in,
)
from rejoinder.rules.support import BORROWED, FAMILY, MADE_UP_LINK
from rejoinder.store.drafts import Coverage, Violation
from rejoinder.store.runs import Request
from rejoinder.text.spans import lazy_pattern, sentences
from rejoinder.text.words import terms

NEVER_OFFERED = (EMPTY, ECHO, FRAGMENT, LOOP, SAME_VARIANT, EMERGENCY)
LABEL = lazy_pattern(r"\A(?:(?:my )?(?:reply|response|answer|draft):\s+|> ?)", regex.IGNORECASE)
COVERAGE_LINE = lazy_pattern(
    r"""^\W*coverage\W+(?: (?P<coverage>full|none)\b[^\w\n]*
    | (?P<coverage>partial)\b[^\w\n]*(?:missing[^\w\n]*)?(?P<missing>.*) )""",
    regex.IGNORECASE | regex.VERBOSE | regex.MULTILINE,
)
VERDICT = lazy_pattern(r"\A(?:Answer(?::|\Z)|(?:Unknown|Chat)(?::(?s:.*)|\Z))")  # a small model's
IN_QUOTES = lazy_pattern(r'["“]([^"“”]+)["”]')
MAX_MISSING = 160
INSTRUCTION = 20  # characters, at least


@dataclass(frozen=True)
class Reply:
    """A model's text once it is cleaned, under the brief as its model read the evidence."""

    text: str
    violations: list[Violation]  # those that remain
    brief: Brief = field(compare=False)
    shortened: bool = False

    @property
    def faults(self) -> list[Violation]:
        return engine.enforced(self.violations)


@dataclass
class Writer:
    """Has a model write one reply, and asks again while it breaks a rule."""

    brief: Brief
    model: Model
    prompt: Prompt
    checker: Checker
    on_text: OnText
    progress: Progress
    first_output: str | None = None
    uncut: Reply | None = None  # an attempt whose only fault is that it needs a thread

    def write(self, max_reasks: int) -> Reply:
        if self._nothing_to_ask:
            return self._left_to_the_user()
        request, strict = self.brief.request(self.prompt), False
        attempts: list[Reply] = []
        for asked in range(max_reasks + 1):
            self.progress("Asking again, to meet the rules" if asked else "Writing")
            stage = "rewriting" if asked else "writing"
            if self._halves and (strict or not asked):
                completion = self._half_by_half(stage, strict=strict)
            else:
                completion = self._completed(stage, request)
            attempts.append(reply := self._checked(completion, attempts[0].text if asked else ""))
            if self._small and reply.brief.coverage == "none":
                if not asked or self._small.invents(attempts[0].text):
                    return self._unanswered(max_reasks)
                attempts.pop()
                break
            if not reply.faults:
                return self._settled(reply)
            self.uncut = self.uncut or self._as_thread(reply, completion.cut_off)
            repeated = (
                not self.brief.model.discerning and reply in attempts[:-1]
            )  # and would, once more
            only_claims = all(fault.rule.startswith(FAMILY) for fault in reply.faults)
            if repeated or (only_claims and any(_breaks(each, FAMILY) for each in attempts[:-1])):
                break
            # Shown its own reply and told of a false claim, a small model repeats or inverts it.
            invented = only_claims and not (asked or _breaks(reply, BORROWED, MADE_UP_LINK))
            afresh = self.brief.request(self.prompt, strict=True) if invented else request
            strict = afresh != request
            if strict:
                request = afresh
            else:
                request = self.prompt.corrected(request, completion.text, self._problems(reply))
        try:
            return self._settled(self._best_of(attempts))
        except ConstraintViolation as error:
            platform = self.brief.platform
            error.length, error.limit = platform.count(attempts[-1].text), platform.limit
            raise

    def _completed(self, stage: str, request: Request, before: str = "") -> Completion:
        recorder = self.checker.recorder
        with recorder.step(stage, request=request.to_json()) as details:
            completion = self.model.write(request, partial(self._show, before), self.progress)
            recorder.charge(completion, details)
        return completion

    @property
    def _halves(self) -> Sequence[str]:
        brief = self.brief
        return brief.halves if self._small and not (brief.follow_up or brief.care) else ()

    def _half_by_half(self, stage: str, *, strict: bool) -> Completion:
        """Asked two things at once, a small model mostly answers one."""
        first, second = (replace(self.brief, question=half) for half in self._halves)
        opening = self._completed(stage, first.request(self.prompt, strict=strict))
        said, small = _reply_in(opening.text), SmallAnswer(replace(self.checker, brief=second))
        if opening.cut_off or not said or small.covers(said, second.question):
            return opening
        closing = self._completed(stage, second.request(self.prompt, strict=strict), said)
        rest, known = small.tidied(_reply_in(closing.text)), terms(said)
        noted = terms(small.noted)
        new = [
            each
            for each in (span.of(rest) for span in sentences(rest))
            if terms(each) & noted - known or (YES_OR_NO.match(each) and each not in said)
        ]
        if not new:
            self.brief = self.checker.brief = replace(
                first, halves=(), coverage="partial", missing=second.question
            )
        return closing.model_copy(update={"text": " ".join((said, *new))})

    def _unanswered(self, max_reasks: int) -> Reply:
        """What a small model wrote shows that the excerpts don't answer after all."""
        if not self.brief.care:  # a kind word might cheer on what the notes warn of
            return self._left_to_the_user()
        self.brief = replace(self.brief, coverage="none", passages=[], question="")
        self.checker.brief = self.brief  # comfort needs no notes
        return self.write(max_reasks)

    @property
    def _small(self) -> SmallAnswer | None:
        return SmallAnswer(self.checker) if self.brief.is_small_answer else None

    @property
    def _nothing_to_ask(self) -> bool:
        """A small model can't tell a sensible question back from an evasion."""
        brief, steer = self.brief, self.brief.steer
        return brief.approach == "ask" and not (brief.model.discerning or steer.angle or steer.part)

    def _as_thread(self, reply: Reply, cut_off: bool) -> Reply | None:
        if cut_off or not _breaks(reply, TOO_LONG) or reply.brief.coverage == "none":
            return None
        roomy = replace(reply.brief, platform=replace(reply.brief.platform, posts=THREAD_POSTS))
        whole = self._with(replace(reply, brief=roomy), reply.text)
        return None if whole.faults else whole

    def _left_to_the_user(self) -> Reply:
        return Reply("", [], replace(self.brief, coverage="none", passages=[]))

    def _show(self, before: str, so_far: str) -> None:
        if not "coverage: partial".startswith(so_far.lower().rstrip()):
            self.on_text(f"{before} {_reply_in(so_far)}".strip())

    def _checked(self, completion: Completion, earlier: str) -> Reply:
        brief = _as_declared(self.brief, completion.text)
        output = _unwrapped(_reply_in(completion.text))
        self.first_output = output if self.first_output is None else self.first_output
        text = self._cleaned(self._without_instructions(output))
        if self.checker.judge:  # a stage of its own
            self.checker.check(text)
        with self.checker.recorder.step("checking") as details:
            small = self._small
            self.checker.check(text := small.tidied(text) if small else text)
            if small:
                answers = small.answers(text) if text else not output
                brief = brief if answers else replace(brief, coverage="none")
                brief = replace(brief, unconfirmed=small.unconfirmed(text, earlier))
            found = violations_in(output, brief, self.checker.verdicts, cut_off=completion.cut_off)
            self.checker.recorder.violations.append(found)
            details |= {"output": output, "violations": [v.to_json() for v in found]}
            details["cleaned"] = text
            first = Reply(output, found, brief)
            return first if text == output else self._with(first, text, completion.cut_off)

    def _without_instructions(self, text: str) -> str:
        """A small model may repeat one. Not the user's own, which may dictate a sentence."""
        ours = prompt_for("drafting", self.brief.model)
        told = "".join((ours.contract, ours.quality, ours.structure, ours.verification, ours.input))
        for said in [span.of(text) for span in sentences(text)]:
            if len(said) > INSTRUCTION and said in told:
                text = regex.sub(rf"\s*{regex.escape(said)}", "", text).strip()
        return text

    def _cleaned(self, text: str) -> str:
        return engine.clean(text, self.brief.platform, self.brief.profile.rules)

    def _with(self, reply: Reply, text: str, cut_off: bool = False) -> Reply:
        found = violations_in(text, reply.brief, self.checker.verdicts, cut_off=cut_off)
        return replace(reply, text=text, violations=found)

    def _settled(self, reply: Reply) -> Reply:
        """Where the prompt had the model declare no coverage, the check tells."""
        brief = reply.brief
        coverage: Coverage | None = brief.coverage
        if not brief.has_evidence or brief.one_line:
            coverage = "none"
        elif brief.point and coverage != "partial":
            coverage = "full"
        elif coverage is None:
            answers = {"supported", "unsure"}.intersection(self.checker.outcomes(reply.text))
            coverage = "full" if answers else "none"
        return replace(reply, brief=replace(brief, coverage=coverage))

    def _problems(self, reply: Reply) -> list[str]:
        problems = [_named(fault, reply.text) for fault in reply.faults]
        if _breaks(reply, *OVERLONG, CUT_OFF):
            # Models can't count characters, but they can aim for a number of words.
            problems.append(f"Keep only the main point, in {self.brief.target_length // 9} words.")
        return list(dict.fromkeys(problems))

    def _best_of(self, attempts: list[Reply]) -> Reply:
        fitted = [self._fitted(self._salvaged(attempt)) for attempt in reversed(attempts)]
        usable = [reply for reply in fitted if not _breaks(reply, *NEVER_OFFERED)]
        if usable:
            return min(usable, key=_badness)
        if self.brief.approach in ("ask", "acknowledge", "courtesy") and not self.brief.steer.angle:
            return self._left_to_the_user()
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

    def _salvaged(self, reply: Reply) -> Reply:
        """With no evidence at all, a claim is not worth showing even with a warning. Nor is a
        question, in an emergency."""
        rules = (FAMILY, EMERGENCY)
        answers = self.brief.has_evidence and (reply.brief.coverage != "none" or self.brief.point)
        if answers or not _breaks(reply, *rules):
            return reply
        starts = [fault.start for fault in reply.faults if fault.rule.startswith(rules)]
        text = " ".join(
            span.of(reply.text)
            for span in sentences(reply.text)
            if not any(span.start <= start < span.end for start in starts)
        )
        return self._with(reply, text, _breaks(reply, CUT_OFF))

    def _fitted(self, reply: Reply) -> Reply:
        if not _breaks(reply, *OVERLONG, CUT_OFF):
            return reply
        cut = cut_to_fit(reply.text, self.brief.platform, self.brief.profile.rules)
        if (cut or reply.text) == reply.text and not _breaks(reply, TOO_LONG, CUT_OFF):
            return reply  # one long sentence, which the platform would still take
        return replace(self._with(reply, self._cleaned(cut)), shortened=True)


def _reply_in(output: str) -> str:
    return COVERAGE_LINE.sub("", VERDICT.sub("", output)).strip()


def _as_declared(brief: Brief, output: str) -> Brief:
    """A large model says how far the evidence answers as it drafts. A small one may decline."""
    if brief.is_small_answer and output.partition(":")[0] in ("Unknown", "Chat"):
        return replace(brief, coverage="none")
    if brief.coverage or not (line := COVERAGE_LINE.search(output)):
        return brief
    missing = (line["missing"] or "").strip(' .*"')[:MAX_MISSING]
    return replace(brief, coverage=cast(Coverage, line["coverage"].lower()), missing=missing)


def _breaks(reply: Reply, *rules: str) -> bool:
    return any(fault.rule.startswith(rules) for fault in reply.faults)


def _badness(reply: Reply) -> tuple[bool | int, ...]:
    blocked = any(fault.action == "block" for fault in reply.faults)
    return (
        blocked,
        _breaks(reply, FAMILY),
        _breaks(reply, LOST_POINT),
        len(reply.faults),
        bool(reply.brief.unconfirmed),
        reply.shortened,
    )


def _named(fault: Violation, text: str) -> str:
    """The user's own message may not say which words it is about."""
    if not fault.rule.startswith("banned.own"):
        return fault.message
    return f'Don\'t write "{text[fault.start : fault.end]}". {fault.message}'


def _unwrapped(output: str) -> str:
    """Without a label or quotation marks around the whole, which would hide it from the rules."""
    text = LABEL.sub("", output)
    return match[1].strip() if (match := IN_QUOTES.fullmatch(text)) else text
