"""Has a model rewrite a text, and splits that into changes that leave links and code whole."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise

import regex
from rapidfuzz.distance import OSA

from rejoinder.errors import ModelError
from rejoinder.llm.backend import Completion
from rejoinder.llm.models import Model
from rejoinder.llm.prompts import Prompt, built_in
from rejoinder.llm.spending import Recorder
from rejoinder.progress import Progress
from rejoinder.schema import Schema
from rejoinder.store.drafts import RewriteOptions
from rejoinder.store.runs import Request
from rejoinder.text.diff import Change, applied, changes, differences, numbered
from rejoinder.text.markdown import prose, skeleton
from rejoinder.text.spans import CODE, EMAIL, HANDLE, LINK, Span, lazy_pattern
from rejoinder.text.words import content_words, terms, words

TAGS = lazy_pattern(r"\A\s*<(text\d*)>\s*|\s*</text\d*>\s*\Z")
PREAMBLE = lazy_pattern(
    r"""\A(?:(?:sure|certainly|of[ ]course)\W+)?(?:here(?:['’]s|[ ]is)[ ])?(?:(?:the|an?|your)[ ])?
    (?:more[ ]\w+|edited|revised|corrected|improved|simplified|expanded|rewritten)
    [ ](?:text|version)
    [^:\n]{0,40}:\s+""",
    regex.VERBOSE | regex.IGNORECASE,
)
MAX_TRIED = 400  # changes, each at the cost of a parse


@dataclass
class Rewriter:
    """Has a model rewrite one text, and keeps its links, code and structure."""

    model: Model
    prompt: Prompt
    wish: RewriteOptions
    passages: Sequence[str]
    max_length: int | None
    progress: Progress
    left_out: bool = False  # some of the model's changes would have broken something
    recorder: Recorder = field(default_factory=Recorder)
    advice: Sequence[str] = ()  # a roundtable's

    def rewrite(self, text: str) -> str:
        pieces, done = [], 0
        spans = self._pieces(text)
        for number, span in enumerate(spans):
            self.progress("Rewriting", number / len(spans) if len(spans) > 1 else None)
            pieces += [text[done : span.start], self._rewritten(span.of(text))]
            done = span.end
        return self._surviving(text, "".join((*pieces, text[done:])))

    def _pieces(self, text: str) -> list[Span]:
        """A small model never sees a block's markers or a block of code, so can't lose them."""
        from semantic_text_splitter import MarkdownSplitter, TextSplitter

        profile = self.model.profile
        if profile.discerning:
            chunks = MarkdownSplitter(profile.rewrite_characters).chunk_indices(text)
        else:
            splitter = TextSplitter(profile.rewrite_characters)
            chunks = [
                (block.start + at, chunk)
                for block in prose(text, headings=self.wish.type != "expand")
                for at, chunk in splitter.chunk_indices(block.of(text))
            ]
        return [Span(at, at + len(chunk)) for at, chunk in chunks if _has_words(chunk)]

    def _rewritten(self, piece: str) -> str:
        request = self.request(piece)
        output = self._ask(request, piece)
        if losses := skeleton(piece).lost_in(skeleton(output)):
            self.progress("Asking again, to keep the links, code and structure")
            output = self._ask(self.prompt.corrected(request, output, losses), piece)
        return self._surviving(piece, output)

    def request(self, piece: str) -> Request:
        short = self.model.profile.short_prompts
        by_instruction = short and self.wish.instruction and self.wish.type == "improve"
        trusted = dict(self.wish) | {
            "approach": "instruction" if by_instruction else self.wish.type,
            "max_length": self.max_length,
        }
        trusted |= {"approach": None} if self.advice else {}
        advice = {"advice": self.advice} if self.advice else {}
        request = self.prompt.request(trusted, {"text": piece, "passages": self.passages, **advice})
        room = len(piece.encode()) // (2 if short else 1)
        return request.model_copy(update={"max_tokens": request.max_tokens + room})

    def _ask(self, request: Request, piece: str) -> str:
        with self.recorder.step("writing", request=request.to_json()) as details:
            completion = self.model.write(request, progress=self.progress)
            self.recorder.charge(completion, details)
        output = completion.text
        for wrapping in (PREAMBLE, TAGS):
            output = output if wrapping.search(piece) else wrapping.sub("", output)
        if regex.fullmatch(r'"[^"]+"', output) and not piece.startswith('"'):
            output = output[1:-1]
        if completion.cut_off or not output.strip():
            raise ModelError(
                f"{self.model.title} didn't finish the rewrite.",
                "Try again, or pick another model.",
                retryable=True,
            )
        return regex.sub(r"\r?\n", "\r\n", output) if "\r\n" in piece else output

    def _surviving(self, original: str, rewritten: str) -> str:
        """The rewrite; or, if that loses something, as many of its changes as lose nothing."""
        needed = skeleton(original)
        if not needed.lost_in(skeleton(rewritten)):
            return rewritten
        self.left_out = True
        kept: list[Change] = []
        for change in changes(original, rewritten)[:MAX_TRIED]:
            self.progress("")
            tried = skeleton(applied(original, [*kept, change]))
            # Half of a move would leave a link or some code there twice.
            doubled = (tried.verbatim - needed.verbatim).keys() & needed.verbatim.keys()
            if not needed.lost_in(tried) and not doubled:
                kept.append(change)
        return applied(original, kept)


def _has_words(text: str) -> bool:
    for pattern in (CODE, LINK, HANDLE):
        text = pattern.sub("", text)
    return any(character.isalpha() for character in text)


TARGET = r"\((?:[^()\n]|\([^()\n]*\))*\)"
# Beside code and addresses, what must stay letter for letter.
EXACT = lazy_pattern(
    rf"(?<=\])(?:{TARGET}|\[[^\[\]\n]*\])|\[\[[^\[\]\n]+\]\]|\[\^\w+\]|</?[a-zA-Z][^<>\n]*>"
    r"|(?m:^[ ]{0,3}\[[^\[\]\n]+\]:[ ]*\S+)"
)
# What has two ends, and words between them that may change.
PAIRED = lazy_pattern(
    rf"""!?\[(?:[^\[\]]|\[[^\[\]]*\]){{0,500}}+\](?:{TARGET}|\[[^\[\]\n]*\])?
    | (?<![\w*])(?P<mark>\*{{1,3}}|_{{1,3}}|~~)
      (?=\S)(?:[^\n]|\n(?!\n)){{1,500}}?(?<=\S)(?P=mark)""",
    regex.VERBOSE,
)
MARKS = frozenset("[]()*_~`<>\\\n")
PRIVATE_USE = 0xF0000

Difference = tuple[Span, Span]  # in the original, and in the rewrite


def safe_changes(original: str, rewritten: str) -> list[Change]:
    found = _with_moves_joined(list(_around_whole_parts(original, rewritten)), original, rewritten)
    exact = _exact(original), _exact(rewritten)
    finer = [each for whole in found for each in _by_word(whole, original, rewritten, exact)]
    return numbered(finer, original, rewritten)


def _exact(text: str) -> list[Span]:
    patterns = (CODE, LINK, HANDLE, EMAIL, EXACT)
    return [Span(*match.span()) for pattern in patterns for match in pattern.finditer(text)]


def _around_whole_parts(original: str, rewritten: str) -> Iterator[Difference]:
    """Each part stands in the diff as one character, so no difference can end inside it."""
    unused = (chr(n) for n in count(PRIVATE_USE) if chr(n) not in original + rewritten)
    signs: dict[str, str] = {}

    def masked(text: str) -> tuple[str, list[int]]:
        parts = [*_exact(text), *(Span(*match.span()) for match in PAIRED.finditer(text))]
        inside = {at for part in parts for at in range(part.start + 1, part.end)}
        starts = [at for at in range(len(text) + 1) if at not in inside]
        pieces = [text[start:end] for start, end in pairwise(starts)]
        signs.update({each: next(unused) for each in set(pieces) - signs.keys() if len(each) > 1})
        return "".join(signs.get(each, each) for each in pieces), starts

    (old, old_at), (new, new_at) = masked(original), masked(rewritten)
    for before, after in differences(old, new):
        yield (
            Span(old_at[before.start], old_at[before.end]),
            Span(new_at[after.start], new_at[after.end]),
        )


def _with_moves_joined(found: list[Difference], original: str, rewritten: str) -> list[Difference]:
    """Taking only half of a move would drop what moved, or leave it there twice."""

    def held(text: str) -> Counter[str]:
        return Counter(span.of(text) for span in _exact(text))

    sides = [(held(old.of(original)), held(new.of(rewritten))) for old, new in found]
    joined_to_previous: set[int] = set()
    for part in {part for old, new in sides for part in old - new}:
        places = [n for n, (old, new) in enumerate(sides) if old[part] != new[part]]
        joined_to_previous.update(range(places[0] + 1, places[-1] + 1))
    joined: list[Difference] = []
    for number, (old, new) in enumerate(found):
        if number in joined_to_previous:
            first_old, first_new = joined.pop()
            old, new = Span(first_old.start, old.end), Span(first_new.start, new.end)
        joined.append((old, new))
    return joined


def _by_word(
    whole: Difference, original: str, rewritten: str, exact: tuple[list[Span], list[Span]]
) -> list[Difference]:
    """Where only plain words differ, as in a link's label, each can be decided by itself."""
    old, new = whole
    finer = [
        (Span(*(old.start + at for at in before)), Span(*(new.start + at for at in after)))
        for before, after in differences(old.of(original), new.of(rewritten))
    ]
    for pair in finer:
        for span, text, parts in zip(pair, (original, rewritten), exact, strict=True):
            reaches_in = any(span.start < part.end and part.start < span.end for part in parts)
            at_a_mark = MARKS & set(text[max(span.start - 1, 0) : span.end + 1])
            replaces_a_word = all(each.start < each.end for each in pair)
            if reaches_in or MARKS & set(span.of(text)) or (at_a_mark and not replaces_a_word):
                return [whole]
    return finer


CONTEXT_CHARACTERS = 40
MAX_EXPLAINED = 80  # in one call, within its deadline
TOKENS_EACH = 40
MAX_REASON = 160
ARTICLES = {"a", "an", "the"}
VERB_FORMS = set(words("am is are was were be been has have had do does did"))
AIMS = {
    "improve": "for clarity",
    "grammar": "for grammar",
    "simplify": "to be simpler",
    "expand": "to say more",
}


class _Reason(Schema):
    id: str
    reason: str


class ChangeReasons(Schema):
    """The reason for each change."""

    reasons: list[_Reason]


def asked_of(
    model: Model,
    text: str,
    changes: Sequence[Change],
    wish: RewriteOptions,
    progress: Progress,
    recorder: Recorder | None = None,
) -> tuple[dict[str, str], Completion]:
    """By change id. The model is given our changes, so its reasons fit them exactly."""
    marked = [{"id": c.id, "marked": _marked(text, c)} for c in changes[:MAX_EXPLAINED]]
    request = built_in("reasons").request(dict(wish), {"changes": marked})
    room = request.max_tokens + TOKENS_EACH * len(marked)
    request, recorder = request.model_copy(update={"max_tokens": room}), recorder or Recorder()
    with recorder.step("reasons", request=request.to_json()) as details:
        answer, completion = model.extract(request, ChangeReasons, progress)
        recorder.charge(completion, details)
    reasons = {each.id: " ".join(each.reason.split())[:MAX_REASON] for each in answer.reasons}
    return reasons, completion


def kind_of(change: Change, wish: RewriteOptions) -> str:
    """What can be told from the change itself."""
    old, new = change.original, change.suggested
    old_words, new_words = words(old), words(new)
    if old.split() == new.split():
        return "Spacing"
    if old.lower().split() == new.lower().split():
        return "Capital letter"
    if _letters(old) == _letters(new):
        return "Punctuation" if old_words == new_words or "'" in old + new else "Spelling"
    if (differing := set(old_words) ^ set(new_words)) and differing <= ARTICLES:
        return "Article"
    if old_words and new_words and differing and differing <= VERB_FORMS:
        return "Verb form"
    if len(old_words) == len(new_words) == 1:
        if content_words(old) and terms(old) == terms(new):
            return "Word form"
        if len(old_words[0]) > 2 and OSA.normalized_similarity(old_words[0], new_words[0]) >= 0.7:
            return "Spelling"
    aim = "as you asked" if wish.instruction or wish.tone or wish.audience else AIMS[wish.type]
    if not old_words:
        return f"Added, {aim}"
    if not new_words:
        return f"Cut, {aim}"
    return f"{'Fewer words' if len(new_words) < len(old_words) else 'Reworded'}, {aim}"


def _letters(text: str) -> str:
    return regex.sub(r"\W", "", text.lower())


def _marked(text: str, change: Change) -> str:
    start, end = change.position.start, change.position.end
    before, after = (
        text[max(0, start - CONTEXT_CHARACTERS) : start],
        text[end:][:CONTEXT_CHARACTERS],
    )
    return f"{before}[-{change.original}-]{{+{change.suggested}+}}{after}"
