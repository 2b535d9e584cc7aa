"""People on the sandbox, a real Bluesky network on loopback. They use no code of Rejoinder's."""

import json
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime
from uuid import uuid4

import httpx

POSTS = "app.bsky.feed.post"
PASSWORD = "main-password"
PLAIN = {"verify": False}  # there is no TLS, and loading certificates outlasts a request


@contextmanager
def sandbox(script):
    with subprocess.Popen([script], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()


def stamp(moment=None):
    return (moment or datetime.now(UTC)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Person:
    def __init__(self, network):
        self.network, self.handle, self._headers = network, f"p{uuid4().hex[:10]}.test", {}
        made = self.call(
            "com.atproto.server.createAccount",
            handle=self.handle,
            email=f"{self.handle}@example.com",
            password=PASSWORD,
        )
        self.did, self._headers = made["did"], {"Authorization": f"Bearer {made['accessJwt']}"}
        self.settle()

    def settle(self):
        httpx.post(self.network["settle"], timeout=120, **PLAIN).raise_for_status()

    def call(self, method, **body):
        return self._request("POST", method, json=body)

    def get(self, method, **parameters):
        return self._request("GET", method, params=parameters)

    def _request(self, verb, method, **options):
        url = f"{self.network['pds']}/xrpc/{method}"
        answer = httpx.request(verb, url, headers=self._headers, timeout=60, **PLAIN, **options)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    def app_password(self, name="rejoinder"):
        return self.call("com.atproto.server.createAppPassword", name=name)["password"]

    def create(self, collection, record, **options):
        record = {"$type": collection, "createdAt": stamp(), **record}
        body = {"repo": self.did, "collection": collection, "record": record, **options}
        made = self.call("com.atproto.repo.createRecord", **body)
        self.settle()
        return {"uri": made["uri"], "cid": made["cid"]}

    def record(self, text, mention=None, parent=None, root=None, **fields):
        if mention:
            feature = {"$type": "app.bsky.richtext.facet#mention", "did": mention.did}
            index = {"byteStart": 0, "byteEnd": len(mention.handle) + 1}
            text = f"@{mention.handle} {text}"
            fields["facets"] = [{"index": index, "features": [feature]}]
        if parent:
            fields["reply"] = {"parent": parent, "root": root or parent}
        return {"$type": POSTS, "createdAt": stamp(), "text": text, **fields}

    def post(self, text, **options):
        return self.create(POSTS, self.record(text, **options))

    def post_all(self, records):
        kind = "com.atproto.repo.applyWrites#create"
        writes = [{"$type": kind, "collection": POSTS, "value": record} for record in records]
        self.call("com.atproto.repo.applyWrites", repo=self.did, writes=writes)
        self.settle()

    def delete(self, post):
        key = post["uri"].rpartition("/")[2]
        self.call("com.atproto.repo.deleteRecord", repo=self.did, collection=POSTS, rkey=key)
        self.settle()

    def records(self, collection=POSTS):
        found, cursor = [], {}
        while True:
            where = {"repo": self.did, "collection": collection, "limit": 100}
            page = self.get("com.atproto.repo.listRecords", **where, **cursor)
            if not page["records"]:
                return found
            found, cursor = found + page["records"], {"cursor": page["cursor"]}
