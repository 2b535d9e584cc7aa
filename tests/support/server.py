"""A server with OpenAI's chat API, which answers from a script."""

import json
import math
import re

from tests.support.claude import ANALYSIS, judged_by_words
from tests.support.loopback import QuietHandler


def notes_read(body):
    """What a request to read shows of the user's notes."""
    shown = [each["content"] for each in body["messages"] if "My notes:" in each["content"]]
    return shown[-1].rpartition("Post:")[0]


class ScriptedServer(dict):
    """`text` is the reply, or a function of the message. `best` is a word of the line that it
    picks as it reads, `certainty` how sure it is of that, and `chances` what else it might have
    said. `quote` is what it copies instead. `next` changes those for each reading in turn."""

    def __init__(self):
        super().__init__(finish="stop", analysis=ANALYSIS, best="", told={}, chances={})
        self.update(requests=[], readings=[], structured=[], failures=[], certainty=1, next=[])

    def _read(self, body):
        self.update(self["next"].pop(0) if self["next"] else {})
        lines, heading = {}, ""
        for line in re.findall(r"^> (.*)", notes_read(body), re.MULTILINE):
            if line.startswith("# "):
                heading = line
            else:
                opening = re.split(r"(?<=[.?!]) ", line.removeprefix("- "))[0]
                lines.setdefault(f"{heading} {line}", f'"{opening}"')
        best = " and ".join(
            next((quote for line, quote in lines.items() if word in line), "nothing")
            for word in self["best"].split("|")
        )
        best = f'"{self["quote"]}"' if "quote" in self else best
        analysis = self["analysis"]
        question, intent = analysis["question"], analysis["intent"]
        best += " and nothing" * (question.count("?") > self["best"].count("|") + 1)
        pieces = [
            "They ask:",
            f" {question}",
            "\nNotes say:",
            f" {best[0]}",
            best[1:],
            f"\nKind: {intent}, gardening",
        ]
        others = [{"token": f" {w}", "logprob": math.log(p)} for w, p in self["chances"].items()]
        written = [{"token": each, "logprob": 0} for each in pieces]
        written[4]["logprob"] = math.log(self["certainty"])
        written = [each | {"top_logprobs": [each, *others]} for each in written]
        return {
            "delta": {"content": "".join(pieces)},
            "logprobs": {"content": written} if others or self["certainty"] < 1 else None,
            "finish_reason": "stop",
        }

    def _choice(self, body):
        message = body["messages"][-1]["content"]
        text, finish = self.get("text"), self["finish"]
        if "response_format" in body:
            self["structured"].append(body)
            judging = "sentences" in body["response_format"]["json_schema"]["schema"]["properties"]
            text = json.dumps(judged_by_words(body) if judging else self["analysis"])
            finish = "stop"
        elif "They ask" in body.get("grammar", ""):
            self["readings"].append(body)
            return self._read(body)
        else:
            self["requests"].append(body)
            text = text(message) if callable(text) else text
        return {"delta": {"content": text}, "finish_reason": finish}

    def handler(script):  # noqa: N805
        class Handler(QuietHandler):
            def do_GET(self):
                self.begin(200 if self.path in script["told"] else 404, {})
                self.wfile.write(json.dumps(script["told"].get(self.path, {})).encode())

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if self.path != "/v1/chat/completions":
                    self.do_GET()
                    return
                if failures := script["failures"]:
                    status, content = failures.pop(0)
                    self.begin(status, {"Content-Type": "text/event-stream"})
                    self.wfile.write(content.encode())
                    return
                self.begin(200, {"Content-Type": "text/event-stream"})
                chunk = {"choices": [script._choice(body)]}
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        return Handler
