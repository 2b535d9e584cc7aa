"""A loopback server that behaves as Mastodon's API documentation says."""

import json
import re
import threading
from datetime import UTC, datetime, timedelta
from html import escape
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from tests.support.loopback import QuietHandler

TOKEN = "mastodon-token-0123"


def account(name):
    user, _, host = name.partition("@")
    url = f"https://{host or 'home.example'}/@{user}"
    return {"id": name, "username": user, "acct": name, "url": url, "note": "<p>A gardener</p>"}


class FakeMastodon:
    def __init__(self):
        self.url, self.statuses, self.keys, self.muted = "", {}, {}, []
        self.limit, self.remaining, self.requests = 500, 10**6, 0
        self.me = account("me")
        self._ids, self._lock = count(1000), threading.Lock()

    def post(self, author, text, *, age=timedelta(), **fields):
        key = str(next(self._ids))
        self.statuses[key] = {
            "id": key,
            "uri": f"{account(author)['url']}/statuses/{key}",
            "url": f"{account(author)['url']}/{key}",
            "account": account(author),
            "created_at": (datetime.now(UTC) - age).isoformat(),
            "content": f"<p>{escape(text)}</p>".replace("\n\n", "</p><p>"),
            "text": text,
            "visibility": "public",
            "spoiler_text": "",
            "in_reply_to_id": None,
        } | fields
        return self.statuses[key]

    @property
    def sent(self):
        return [each for each in self.statuses.values() if each["account"]["acct"] == "me"]

    def _listed(self, items, path, given):
        """The newest first, with a Link header for the next page."""
        items = [each for each in items if int(each["id"]) < int(given.get("max_id", 10**9))]
        page = items[::-1][: min(40, int(given.get("limit", 20)))]
        link = page and {"Link": f'<{self.url}{path}?max_id={page[-1]["id"]}>; rel="next"'}
        return 200, page, link or {}

    def _context(self, status):
        above, below = [], []
        while parent := self.statuses.get((above or [status])[0]["in_reply_to_id"]):
            above.insert(0, parent)
        for each in self.statuses.values():
            if each["in_reply_to_id"] in (status["id"], *(reply["id"] for reply in below)):
                below.append(each)
        return {"ancestors": above, "descendants": below}

    def _create(self, given, key):
        if key in self.keys:
            return 200, self.keys[key]
        if given["in_reply_to_id"] not in self.statuses:
            return 404, {"error": "Record not found"}
        counted = re.sub(r"(@\w+)@\S+", r"\1", re.sub(r"https?://\S+", "x" * 23, given["status"]))
        if len(counted + given.get("spoiler_text", "")) > self.limit:
            return 422, {"error": "Validation failed: Text character limit exceeded"}
        kept = ("in_reply_to_id", "visibility", "spoiler_text", "language")
        made = self.post("me", given["status"], **{k: given[k] for k in kept if k in given})
        self.keys |= {key: made} if key else {}
        return 200, made

    def answer(self, verb, path, given, headers):
        everything = list(self.statuses.values())
        if path.startswith("/api/v2/instance"):
            configuration = {"statuses": {"max_characters": self.limit}}
            return 200, {
                "domain": "home.example",
                "version": "4.5.0",
                "configuration": configuration,
            }
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"error": "The access token is invalid"}
        match verb, *path.strip("/").split("/")[2:]:
            case "GET", "accounts", "verify_credentials":
                return 200, self.me
            case "GET", "accounts", _, "statuses":
                return self._listed(self.sent, path, given)
            case "GET", "notifications":
                notices = [
                    {"id": s["id"], "type": "mention", "created_at": s["created_at"], "status": s}
                    for s in everything
                    if "@me" in s["text"] and s not in self.sent
                ]
                return self._listed(notices, path, given)
            case "GET", "timelines", "tag", tag:
                tagged = [s for s in everything if f"#{tag}".lower() in s["text"].lower()]
                return self._listed(tagged, path, given)
            case "GET", "search":
                found = [s for s in everything if given["q"] in (s["url"], *s["text"].split())]
                page = found[::-1][int(given.get("offset", 0)) :][:40]
                return 200, {"accounts": [], "hashtags": [], "statuses": page}
            case "GET", "mutes" | "blocks" as kind:
                return 200, [account(name) for name in self.muted if kind == "mutes"]
            case "POST", "statuses":
                return self._create(given, headers.get("Idempotency-Key"))
            case _, "statuses", key, *rest if key in self.statuses:
                if verb == "DELETE":
                    return 200, self.statuses.pop(key)
                if rest == ["favourite"]:
                    self.statuses[key]["favourited"] = True
                status = self.statuses[key]
                return 200, self._context(status) if rest == ["context"] else status
        return 404, {"error": "Record not found"}

    def handler(self):
        fake = self

        class Handler(QuietHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                as_json = "json" in self.headers.get("Content-Type", "")
                given = dict(parse_qsl(url.query)) | dict(
                    json.loads(body) if as_json else parse_qsl(body)
                )
                with fake._lock:
                    fake.requests, fake.remaining = fake.requests + 1, fake.remaining - 1
                    status, value, *more = (
                        fake.answer(self.command, url.path, given, self.headers)
                        if fake.remaining >= 0
                        else (429, {"error": "Too many requests"})
                    )
                    data = json.dumps(value).encode()
                headers = {
                    "Content-Type": "application/json",
                    "X-RateLimit-Limit": 300,
                    "X-RateLimit-Remaining": max(0, fake.remaining),
                    "X-RateLimit-Reset": (datetime.now(UTC) + timedelta(minutes=5)).isoformat(),
                }
                self.begin(status, headers | dict(*more))
                self.wfile.write(data)

            do_POST = do_DELETE = do_GET

        return Handler
