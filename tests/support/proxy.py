"""Stands between Rejoinder and a server, and makes requests go wrong."""

from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx

from tests.support.loopback import QuietHandler, serving

# snac closes each connection without saying so, and a request that reuses it may be lost.
NO_REUSE = httpx.Limits(max_keepalive_connections=0)


@dataclass(frozen=True)
class Fault:
    arrives: bool  # whether the server gets the request
    status: int | None = None  # None hangs up
    body: bytes = b""
    then: object = None  # called before the answer


@dataclass
class Proxy:
    url: str = ""
    requests: list = field(default_factory=list)  # their paths
    choose: object = None  # a Fault or None, for a request's method and path
    queued: dict = field(default_factory=dict)

    def will(self, request, *faults):
        """For the next requests that have those words, such as "POST /api/v1/statuses"."""
        self.queued.setdefault(request, []).extend(faults)

    def count(self, words):
        return sum(words in request for request in self.requests)

    def fault_for(self, request):
        self.requests.append(request)
        for words, faults in self.queued.items():
            if words in request and faults:
                return faults.pop(0)
        return self.choose and self.choose(request)


@contextmanager
def faulty(upstream):
    proxy = Proxy()

    class Handler(QuietHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            fault = proxy.fault_for(f"{self.command} {self.path}")
            if not fault or fault.arrives:
                headers = {k: v for k, v in self.headers.items() if k.lower() != "host"}
                answer = client.request(self.command, self.path, content=body, headers=headers)
            if not fault:
                kept = (
                    "content-type",
                    "link",
                    "location",
                    "x-ratelimit",
                    "ratelimit",
                    "retry-after",
                )
                headers = {k: v for k, v in answer.headers.items() if k.startswith(kept)}
                self.answer(answer.status_code, headers, answer.content)
                return
            if fault.then:
                fault.then()
            if fault.status:
                self.answer(fault.status, {"Content-Type": "application/json"}, fault.body)

        do_POST = do_DELETE = do_GET

        def answer(self, status, headers, body):
            self.begin(status, headers | {"Content-Length": len(body)})
            self.wfile.write(body)

    client = httpx.Client(base_url=upstream, timeout=60, limits=NO_REUSE, verify=False)  # no TLS
    with client, serving(Handler) as proxy.url:
        yield proxy
