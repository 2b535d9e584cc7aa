"""Speaks the Messages API's wire format to the real SDK, with the answers that a test queues."""

import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field

from rejoinder.text.spans import sentences
from rejoinder.text.statements import statement_in
from rejoinder.text.words import terms
from tests.support.loopback import QuietHandler

KEY = "sk-test-0123456789"
ANALYSIS = {
    "intent": "question",
    "mainTopic": "floppy seedlings",
    "keywords": ["seedlings", "floppy", "light"],
    "domain": "gardening",
    "question": "Why are my seedlings floppy?",
}
ARGUMENT = {
    "claim": "Seedlings need no lamp.",
    "grounds": "The author's grew without one.",
    "warrant": "What worked on one windowsill works on all.",
    "backing": "None",
    "rebuttal": "Unless the window faces north.",
}


@dataclass
class Say:
    text: str
    stop_reason: str | None = "end_turn"  # None ends the stream early
    error: str | None = None  # sent in mid-stream
    torn: bool = False
    category: str | None = None  # of a refusal
    pause: threading.Event | None = None  # the stream waits for it after its first word

    def send(self, handler):
        handler.begin(
            200,
            {"Content-Type": "text/event-stream"}
            | ({"Content-Length": 10**6} if self.torn else {}),
        )

        def event(kind, **data):
            payload = json.dumps({"type": kind, **data})
            handler.wfile.write(f"event: {kind}\ndata: {payload}\n\n".encode())

        usage = {"input_tokens": 100, "output_tokens": 0, "cache_read_input_tokens": 1000}
        message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
        event("message_start", message=message | {"stop_reason": None, "usage": usage})
        thinking = {"type": "thinking", "thinking": "", "signature": ""}
        event("content_block_start", index=0, content_block=thinking)
        event("content_block_delta", index=0, delta={"type": "thinking_delta", "thinking": "Hm."})
        event("content_block_stop", index=0)
        event("content_block_start", index=1, content_block={"type": "text", "text": ""})
        for word in re.findall(r"\s*\S+", self.text):
            event("content_block_delta", index=1, delta={"type": "text_delta", "text": word})
            while self.pause and not self.pause.wait(0.05):
                event("ping")
        if self.error:
            event("error", error={"type": self.error, "message": "Trouble"})
        elif self.stop_reason and not self.torn:
            event("content_block_stop", index=1)
            ending = {"stop_reason": self.stop_reason}
            if self.category:
                ending["stop_details"] = {"type": "refusal", "category": self.category}
            event("message_delta", delta=ending, usage={"output_tokens": 20})
            event("message_stop")


@dataclass
class Fail:
    status: int
    kind: str = "api_error"
    message: str = "Trouble"
    headers: dict = field(default_factory=dict)
    details: dict | None = None

    def send(self, handler):
        handler.begin(self.status, {"Content-Type": "application/json"} | self.headers)
        error = {"type": "error", "error": {"type": self.kind, "message": self.message}}
        error["error"] |= {"details": self.details} if self.details else {}
        handler.wfile.write(json.dumps(error).encode())


class WebPage:
    def send(self, handler):
        handler.begin(200, {"Content-Type": "text/html"})
        handler.wfile.write(b"<html>Log in to this network</html>")


def text_of(body):
    """All that a request's messages say."""
    contents = [message["content"] for message in body["messages"]]
    blocks = [b for each in contents for b in ([{"text": each}] if isinstance(each, str) else each)]
    return "\n".join(block.get("text", "") for block in blocks)


def judged_by_words(body):
    """A judge that takes a sentence for supported if the evidence has half of its words."""
    evidence, _, asked = text_of(body).rpartition("--- USER INPUT BEGINS ---")
    quoted = re.findall(r"^> (.+)", evidence, re.MULTILINE)
    lines = [span.of(line).rpartition(": ")[2] for line in quoted for span in sentences(line)]
    verdicts = []
    for number, sentence in re.findall(r"^Sentence (\d+):\n> (.+)", asked, re.MULTILINE):
        said = terms(statement_in(sentence))
        best = max(lines, key=lambda line: len(said & terms(line)), default="")
        backed = said and 2 * len(said & terms(best)) >= len(said)
        verdict = "supported" if backed else "unsupported" if len(said) > 1 else "no claim"
        verdicts.append({"number": number, "quotes": [best] if backed else [], "verdict": verdict})
    return {"sentences": verdicts}


def nothing_to_judge(body):
    return {"sentences": []}


class FakeClaude:
    def __init__(self):
        self.analysis = dict(ANALYSIS)
        self.analysis_answers, self.answers = deque(), deque()
        self.analysis_requests, self.requests = [], []
        self.judge, self.judge_requests = judged_by_words, []
        self.writes = None  # a function of the request, for when no answer is queued
        self.workspaces = []  # each request's header
        self.shapes = {}  # the same for structured answers, by a field of their shape

    def will(self, *answers):
        self.answers += [Say(answer) if isinstance(answer, str) else answer for answer in answers]

    @property
    def last_message(self):
        return self.requests[-1]["messages"][-1]["content"]

    @property
    def last_read(self):
        """With the notes that came in a message of their own."""
        return text_of(self.requests[-1])

    def _answer(self, key, body):
        structured = "format" in body.get("output_config", {})
        if structured and "sentences" in body["output_config"]["format"]["schema"]["properties"]:
            self.judge_requests.append(body)
            return Say(json.dumps(given)) if isinstance(given := self.judge(body), dict) else given
        (self.analysis_requests if structured else self.requests).append(body)
        if key != KEY:
            return Fail(401, "authentication_error", f"invalid key {key}")
        if not structured and self.writes and not self.answers:
            self.will(self.writes(body))
        if not structured:
            return self.answers.popleft() if self.answers else Fail(400, message="None queued")
        if self.analysis_answers:
            return self.analysis_answers.popleft()
        fields = body["output_config"]["format"]["schema"]["properties"]
        for name, answer in self.shapes.items():
            if name in fields:
                return Say(json.dumps(given)) if isinstance(given := answer(body), dict) else given
        if "claim" in fields:
            return Say(json.dumps(ARGUMENT))
        if "reasons" in fields:
            ids = re.findall(r"^Change (\d+):", body["messages"][-1]["content"], re.MULTILINE)
            return Say(json.dumps({"reasons": [{"id": n, "reason": f"Reason {n}."} for n in ids]}))
        return Say(json.dumps(self.analysis | {"ready": "yes"}))

    def handler(fake):  # noqa: N805
        class Handler(QuietHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                fake.workspaces.append(self.headers["anthropic-workspace-id"])
                fake._answer(self.headers["Authorization"].removeprefix("Bearer "), body).send(self)

        return Handler
