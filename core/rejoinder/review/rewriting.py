"""Has a model rewrite a text, and sees that its links, handles, code and structure survive."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import regex

from rejoinder.errors import ModelError
from rejoinder.models import Model
from rejoinder.models.recorder import Recorder
from rejoinder.progress import Progress
from rejoinder.prompts import Prompt
from rejoinder.records.requests import Request
from rejoinder.records.suggestions import Wish
from rejoinder.text.diff import Change, applied, changes
from rejoinder.text.markdown import prose, skeleton
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import CODE, HANDLE, LINK, Span

# For one call, so that it ends within its deadline.
PIECE_CHARACTERS = 3000
SMALL_PIECE_CHARACTERS = 600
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
    model: Model
    prompt: Prompt
    wish: Wish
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

        if not self.model.small:
            chunks = MarkdownSplitter(PIECE_CHARACTERS).chunk_indices(text)
        else:
            splitter = TextSplitter(SMALL_PIECE_CHARACTERS)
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
        by_instruction = self.model.small and self.wish.instruction and self.wish.type == "improve"
        trusted = dict(self.wish) | {
            "approach": "instruction" if by_instruction else self.wish.type,
            "max_length": self.max_length,
        }
        trusted |= {"approach": None} if self.advice else {}
        advice = {"advice": self.advice} if self.advice else {}
        request = self.prompt.request(trusted, {"text": piece, "passages": self.passages, **advice})
        room = len(piece.encode()) // (2 if self.model.small else 1)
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
