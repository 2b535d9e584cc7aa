"""Stands in for Claude on loopback, and answers at once with a rewording of the first passage."""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from textwrap import shorten
from typing import Any

from rejoinder.text.spans import sentences
from rejoinder.text.words import content_words

LONGEST = 240


def _answer(body: dict[str, Any]) -> str:
    asked = body["messages"][-1]["content"]
    if said := re.findall(r"^Sentence (\d+):\n> (.+)", asked, re.MULTILINE):
        verdicts = [{"number": n, "quotes": [each], "verdict": "supported"} for n, each in said]
        return json.dumps({"sentences": verdicts})
    if "format" in body["output_config"]:
        post = " ".join(re.findall(r"^> ?(.*)", asked, re.MULTILINE))
        words, question = content_words(post)[:4], sentences(post)[0].of(post)
        found = {"mainTopic": " ".join(words), "keywords": words, "question": question}
        return json.dumps({"intent": "question", "domain": "beer"} | found)
    if not (passage := re.search(r"Passage:\n> (.+)", asked)):
        return "Coverage: none"
    first = shorten(sentences(passage[1])[0].of(passage[1]), LONGEST, placeholder=".")
    return f"Coverage: full\nIn practice, {first[0].lower()}{first[1:]}"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        text = _answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        usage = {"input_tokens": 1000, "output_tokens": 30}
        message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
        events: dict[str, dict[str, Any]] = {
            "message_start": {"message": message | {"usage": usage}},
            "content_block_start": {"index": 0, "content_block": {"type": "text", "text": ""}},
            "content_block_delta": {"index": 0, "delta": {"type": "text_delta", "text": text}},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": "end_turn"}, "usage": usage},
            "message_stop": {},
        }
        stream = "".join(
            f"event: {kind}\ndata: {json.dumps({'type': kind} | data)}\n\n"
            for kind, data in events.items()
        )
        self.wfile.write(
            f"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n{stream}".encode()
        )


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), _Handler) as server:
        server.serve_forever()
