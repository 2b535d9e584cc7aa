"""A loopback server that behaves as Mastodon's API documentation says."""

import hashlib
import json
import re
import threading
from base64 import urlsafe_b64encode
from datetime import UTC, datetime, timedelta
from html import escape
from itertools import count
from urllib.parse import parse_qs, parse_qsl, urlencode, urlsplit

from tests.support.loopback import QuietHandler

TOKEN = "mastodon-token-0123"
GOTOSOCIAL = {"version": "0.19.1+git-6574dc8", "source_url": "https://example.org/gotosocial"}
OUT_OF_SCOPE = 403, {"error": "This action is outside the authorized scopes"}
CONSENT = b"""<form method="post"><button name="approve" value="yes">Authorize</button>
<button>Deny</button></form>"""


def account(name):
    user, _, host = name.partition("@")
    url = f"https://{host or 'home.example'}/@{user}"
    return {"id": name, "username": user, "acct": name, "url": url, "note": "<p>A gardener</p>"}


class FakeMastodon:
    def __init__(self):
        self.url, self.statuses, self.keys, self.muted = "", {}, {}, []
        self.limit, self.remaining, self.requests = 500, 10**6, 0
        self.me, self.instance = account("me"), {"version": "4.5.0"}
        self.tokens, self.apps, self.grants = {TOKEN: "read write"}, {}, {}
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
        return 200, [each for each in page if not each.get("dropped")], link or {}

    def _notices(self, given):
        for status in self.statuses.values():
            kind = "mention" if "@me" in status["text"] else "quote" if "quote" in status else None
            held_back = status.get("held_back") and given.get("include_filtered") != "true"
            if kind in given["types[]"] and status not in self.sent and not held_back:
                shared = {name: status.get(name) for name in ("id", "created_at", "dropped")}
                yield shared | {"type": kind, "status": status}

    def _oauth(self, verb, step, given):
        if not (app := self.apps.get(given.get("client_id"))):
            return 401, {"error": "invalid_client"}
        if step == "authorize":
            if given["redirect_uri"] != app["redirect_uris"] or given["scope"] != app["scopes"]:
                return 400, {"error": "invalid_request"}
            if verb == "GET":
                return 200, CONSENT, {"Content-Type": "text/html"}
            self.grants[code := f"code-{next(self._ids)}"] = given
            answer = {"code": code} if "approve" in given else {"error": "access_denied"}
            back = f"{given['redirect_uri']}?{urlencode(answer | {'state': given['state']})}"
            return (200, answer) if back.startswith("urn:") else (302, {}, {"Location": back})
        if given["client_secret"] != app["client_secret"]:
            return 401, {"error": "invalid_client"}
        if step == "revoke":
            self.tokens.pop(given["token"], None)
            return 200, {}
        grant = self.grants.pop(given["code"], {})
        digest = hashlib.sha256(given["code_verifier"].encode()).digest()
        proof = urlsafe_b64encode(digest).decode().rstrip("="), given["redirect_uri"]
        if (grant.get("code_challenge"), grant.get("redirect_uri")) != proof:
            return 400, {"error": "invalid_grant"}
        self.tokens[token := f"granted-token-{next(self._ids)}"] = grant["scope"]
        return 200, {"access_token": token, "scope": grant["scope"]}

    def _context(self, status):
        above, below = [], []
        while parent := self.statuses.get((above or [status])[0]["in_reply_to_id"]):
            above.insert(0, parent)
        for each in self.statuses.values():
            if each["in_reply_to_id"] in (status["id"], *(reply["id"] for reply in below)):
                below.append(each)
        return {"ancestors": above, "descendants": below}

    def _create(self, given, key):
        if key in self.keys and self.instance != GOTOSOCIAL:
            return 200, self.keys[key]
        if given["in_reply_to_id"] not in self.statuses:
            return 404, {"error": "Record not found"}
        counted = re.sub(r"(@\w+)@\S+", r"\1", re.sub(r"https?://\S+", "x" * 23, given["status"]))
        if len(counted + given.get("spoiler_text", "")) > self.limit:
            return 422, {"error": "Validation failed: Text character limit exceeded"}
        kept = ("in_reply_to_id", "visibility", "spoiler_text", "language")
        made = self.post("me", given["status"], **{k: given[k] for k in kept if k in given})
        made["local_only"] = given.get("local_only") == "true"
        self.keys |= {key: made} if key else {}
        return 200, made

    def answer(self, verb, path, given, headers):
        everything = list(self.statuses.values())
        if path.startswith("/api/v2/instance"):
            configuration = {"statuses": {"max_characters": self.limit}}
            return 200, {"domain": "home.example", "configuration": configuration} | self.instance
        if path.startswith("/oauth/"):
            return self._oauth(verb, path.removeprefix("/oauth/"), given)
        if path == "/api/v1/apps":
            client = {"client_id": f"app-{next(self._ids)}", "client_secret": "app-secret"}
            self.apps[client["client_id"]] = given | client
            return 200, client
        if not (
            scopes := self.tokens.get(headers.get("Authorization", "").removeprefix("Bearer "))
        ):
            return 401, {"error": "The access token is invalid"}
        if (
            "verify_credentials" not in path
            and ("read" if verb == "GET" else "write") not in scopes
        ):
            return OUT_OF_SCOPE
        match verb, *path.strip("/").split("/")[2:]:
            case "GET", "apps", "verify_credentials":
                listed = self.instance["version"] >= "4.3"
                return 200, {"name": "An app"} | ({"scopes": scopes.split()} if listed else {})
            case "GET", "accounts", "verify_credentials":
                return 200, self.me
            case "GET", "accounts", _, "statuses":
                return self._listed(self.sent, path, given)
            case "GET", "notifications":
                return self._listed([*self._notices({"types[]": ["mention"]} | given)], path, given)
            case "GET", "timelines", "tag", tag:
                tagged = [s for s in everything if f"#{tag}".lower() in s["text"].lower()]
                return self._listed(tagged, path, given)
            case "GET", "search":
                found = [s for s in everything if given["q"] in (s["url"], *s["text"].split())]
                page = found[::-1][int(given.get("offset", 0)) :][:40]
                return 200, {"accounts": [], "hashtags": [], "statuses": page}
            case "GET", "mutes" | "blocks" as kind:
                return 200, [account(name) for name in self.muted if kind == "mutes"]
            case "GET", "statuses":
                return 200, [self.statuses[key] for key in given["id[]"] if key in self.statuses]
            case "POST", "statuses":
                return self._create(given, headers.get("Idempotency-Key"))
            case _, "statuses", key, *rest if key in self.statuses:
                if verb == "DELETE":
                    return 200, self.statuses.pop(key)
                if rest in (["favourite"], ["unfavourite"]):
                    self.statuses[key]["favourited"] = rest == ["favourite"]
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
                given |= {k: v for k, v in parse_qs(url.query).items() if k.endswith("[]")}
                with fake._lock:
                    fake.requests, fake.remaining = fake.requests + 1, fake.remaining - 1
                    status, value, *more = (
                        fake.answer(self.command, url.path, given, self.headers)
                        if fake.remaining >= 0
                        else (429, {"error": "Too many requests"})
                    )
                    data = value if isinstance(value, bytes) else json.dumps(value).encode()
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
