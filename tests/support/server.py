"""A server with OpenAI's chat API, which answers from a script."""

import json
import math

from tests.support.claude import ANALYSIS, judged_by_words
from tests.support.loopback import QuietHandler


def notes_read(body):
    """What a request to a small model shows of the user's notes."""
    return body["messages"][-1]["content"].partition("My notes:")[2].rpartition("Post:")[0]


def _with_chances(chances):
    """The likeliest word."""
    likeliest = [{"token": word, "logprob": math.log(p)} for word, p in chances.items() if p]
    word = max(likeliest, key=lambda each: each["logprob"])
    return word["token"], {"content": [word | {"top_logprobs": likeliest}]}


class ScriptedServer(dict):
    """`text` is the reply, or a function of the message. `doubts` are those of its readings in
    turn, and the last one stays."""

    def __init__(self):
        super().__init__(finish="stop", analysis=ANALYSIS, told={}, doubts=[0])
        self.update(requests=[], readings=[], structured=[], failures=[])
        self["declines"] = "Unknown"

    def _choice(self, body):
        message = body["messages"][-1]["content"]
        text, finish, logprobs = self.get("text"), self["finish"], None
        if "response_format" in body:
            self["structured"].append(body)
            judging = "sentences" in body["response_format"]["json_schema"]["schema"]["properties"]
            text = json.dumps(judged_by_words(body) if judging else self["analysis"])
            finish = "stop"
        elif "Unknown" in body.get("grammar", ""):
            self["readings"].append(body)
            doubt = self["doubts"].pop(0) if self["doubts"][1:] else self["doubts"][0]
            text, logprobs = _with_chances({"Answer": 1 - doubt, self["declines"]: doubt})
            logprobs, finish = None if self.get("no_chances") else logprobs, "length"
        else:
            self["requests"].append(body)
            text = text(message) if callable(text) else text
        return {"delta": {"content": text}, "logprobs": logprobs, "finish_reason": finish}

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
