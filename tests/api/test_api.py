"""The contract, against the running server. Starting one is slow, so each test covers a subject."""

import http.client
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from rejoinder.api.app import api_for
from rejoinder.api.auth import cookie_for
from tests.support.api import refused, served
from tests.support.claude import Fail, Say
from tests.support.lab import ANSWER, POSTS
from tests.support.loopback import free_port, wait_until
from tests.support.machine import ROOT
from tests.support.seats import said, seat

REFUSAL = Fail(400, "invalid_request_error")
GRAMMAR = {"content": "🌱 They is short of lite.", "type": "grammar"}


@pytest.fixture
def api(desk, claude, garden):
    desk.configuration.save(retry_seconds=0, api_rate_limit=1000)
    claude.writes = lambda body: ANSWER
    with served(desk) as client:
        yield client


def added(api, text=POSTS[0]):
    answer = api.post("/opportunities", json={"text": text})
    assert answer.status_code == 201
    return f"/opportunities/{answer.json()['id']}"


def is_utc(time):
    return time.endswith("Z") and datetime.fromisoformat(time).tzinfo == UTC


def test_drafting_listing_editing_and_dismissing(api):
    post = added(api)
    first, second = api.post(f"{post}/suggest"), api.post(f"/v1{post}/suggest?debug=true")
    draft = first.json()
    assert (draft["text"], draft["status"], draft["version"]) == (ANSWER, "draft", 1)
    assert draft["metadata"]["constraints"]["maxLength"] == 300
    assert ("_debug" in draft, bool(second.json()["_debug"]["calls"])) == (False, True)

    one, as_read = f"/responses/{draft['responseId']}", {"If-Match": first.headers["ETag"]}
    edited = api.patch(
        one + "?offsets=utf16", json={"text": "🌱 Try a lamp. Hope this helps!"}, headers=as_read
    ).json()
    assert (edited["text"], edited["violations"][0]["start"]) == (
        "🌱 Try a lamp. Hope this helps!",
        15,
    )
    assert refused(api.patch(one, json={"text": "Mine."}, headers=as_read)) == (
        409,
        "InvalidStatus",
    )
    assert api.get(one).json()["text"] == edited["text"]
    dismissed = api.delete(one).json()
    assert dismissed.keys() == {"responseId", "status", "dismissedAt"}
    listed = api.get(f"{post}/responses").json()["responses"]
    assert [(r["version"], r["status"], "dismissedAt" in r, "postedAt" in r) for r in listed] == [
        (1, "dismissed", True, False),
        (2, "draft", False, False),
    ]
    assert all(map(is_utc, (draft["generatedAt"], edited["updatedAt"], dismissed["dismissedAt"])))

    for answer in (api.patch(one, json={"text": "a"}), api.delete(one), api.post(f"{one}/post")):
        assert refused(answer) == (409, "InvalidStatus")
    for answer in (api.post("/opportunities/x/suggest"), api.get("/opportunities/x/responses")):
        assert refused(answer) == (404, "OpportunityNotFound")
    gone = "/responses/x%0Ay"
    for answer in (api.patch(gone, json={"text": "a"}), api.delete(gone), api.post(f"{gone}/post")):
        assert refused(answer) == (404, "ResponseNotFound")
    assert refused(api.post(f"/responses/{second.json()['responseId']}/post"))[0] == 422


def test_each_way_that_a_draft_fails(api, claude, desk):
    post = added(api)
    claude.analysis_answers.append(REFUSAL)
    assert refused(api.post(f"{post}/suggest")) == (500, "AIAnalysisFailed")
    claude.will(REFUSAL, *[Fail(529, "overloaded_error")] * 4)
    failures = [api.post(f"{post}/suggest") for _ in range(2)]
    assert [refused(each) for each in failures] == [(500, "AIGenerationFailed")] * 2
    assert [each.json()["retryable"] for each in failures] == [False, True]

    claude.will(*["Which " + "very " * 80 + "long window do they face?"] * 3)
    too_long = api.post(f"{added(api, 'Which chainsaw should I buy?')}/suggest")
    assert refused(too_long) == (422, "ConstraintViolation")
    details = too_long.json()["details"]
    assert (details["generatedLength"], details["maxLength"]) == (431, 300)
    assert details["suggestedAction"]

    desk.configuration.save(chroma_url=f"http://127.0.0.1:{free_port()}")
    claude.writes = lambda body: "Which way does the window face?"
    unavailable = (503, "KnowledgeBaseUnavailable")
    assert refused(api.post(f"{post}/suggest", json={"requireNotes": True})) == unavailable
    assert refused(api.post(f"{post}/suggest")) == unavailable
    desk.configuration.save(chroma_url="", monthly_cap=0.0001)
    assert refused(api.post(f"{post}/suggest")) == (402, "SpendingCapReached")


def test_posting_passes_every_check_and_goes_once(api, desk, mastodon, refresh):
    for author in ("ann", "bob", "cy"):
        mastodon.post(author, f"@me why, asks {author}?")
    by_author = sorted(refresh(), key=lambda post: post["author"])
    posts = [f"/opportunities/{post['id']}/responses" for post in by_author]

    def written(post, text):
        return "/responses/" + api.post(post, json={"text": text}).json()["responseId"]

    blocked = api.post(written(posts[0], "word " * 120) + "/post")
    assert (refused(blocked), blocked.json()["details"]["maxLength"]) == (
        (422, "ConstraintViolation"),
        500,
    )
    reply = written(posts[0], "Give the seedlings a lamp tonight.")
    assert refused(api.post(f"{reply}/post", headers={"If-Match": '"stale"'})) == (
        409,
        "InvalidStatus",
    )
    assert refused(api.post(f"{reply}/post", json={"visiblity": "direct"})) == (
        400,
        "InvalidRequest",
    )
    for status in mastodon.statuses.values():
        status["content"] = status["content"].replace("cy?", "cy? Never mind.")
    held = api.post(written(posts[2], "Fine.") + "/post")
    assert (refused(held), held.json()["retryable"]) == ((409, "InvalidStatus"), False)
    assert mastodon.sent == []
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: api.post(f"{reply}/post"), range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    (receipt,), (sent,) = [a.json() for a in answers if a.is_success], mastodon.sent
    assert (receipt["status"], receipt["platformPostId"], receipt["platformPostUrl"]) == (
        "posted",
        sent["id"],
        sent["url"],
    )
    assert api.get(posts[0]).json()["responses"][-1]["postedAt"] == receipt["postedAt"]
    same = written(posts[1], "Give the seedlings a lamp tonight!")
    assert api.post(f"{same}/post").json()["status"] == "posted"  # they asked too


def test_suggestions(api, claude, desk):
    claude.writes = lambda body: "🌱 They are short of light."
    made = api.post("/suggestions", json=GRAMMAR | {"context": {"tone": "warm"}}).json()
    assert "Tone: warm" in claude.last_message
    assert (made["suggested"], is_utc(made["metadata"]["timestamp"])) == (
        "🌱 They are short of light.",
        True,
    )
    one = f"/suggestions/{made['id']}"
    wide = api.get(one, params={"offsets": "utf16"}).json()
    assert [each["changes"][0]["position"]["start"] for each in (made, wide)] == [7, 8]
    applied = api.post(f"{one}/apply", json={"changeIds": [made["changes"][1]["id"]]}).json()
    assert applied["result"] == "🌱 They is short of light."

    claude.will(REFUSAL)
    results = api.post("/suggestions/batch", json={"items": [GRAMMAR] * 2}).json()["results"]
    assert (results[0]["error"]["code"], results[1]["suggested"]) == (
        "GENERATION_FAILED",
        made["suggested"],
    )
    pages = [api.get("/suggestions", params={"limit": 1, "offset": n}).json() for n in (0, 1)]
    assert [(p["suggestions"][0]["id"], p["nextOffset"]) for p in pages] == [
        (results[1]["id"], 1),
        (made["id"], None),
    ]

    for body, code in (
        ({"type": "grammar"}, "INVALID_REQUEST"),
        ({"content": "a"}, "INVALID_REQUEST"),
        (GRAMMAR | {"content": " "}, "INVALID_REQUEST"),
        (GRAMMAR | {"content": "\ud800"}, "INVALID_REQUEST"),
        ([], "INVALID_REQUEST"),
        (GRAMMAR | {"content": "a" * 10_001}, "CONTENT_TOO_LONG"),
        (GRAMMAR | {"type": "shout"}, "INVALID_TYPE"),
    ):
        assert refused(api.post("/v1/suggestions", content=json.dumps(body))) == (400, code), body
    for broken in (b"{", b"\xff", b"[" * 100_000):
        assert refused(api.post("/suggestions", content=broken)) == (400, "INVALID_REQUEST")
    claude.will(REFUSAL, *[Fail(529, "overloaded_error")] * 4)
    assert refused(api.post("/suggestions", json=GRAMMAR)) == (500, "GENERATION_FAILED")
    assert refused(api.post("/suggestions", json=GRAMMAR)) == (503, "SERVICE_UNAVAILABLE")
    desk.configuration.save(model="server:none", server_url=f"http://127.0.0.1:{free_port()}")
    assert refused(api.post("/suggestions", json=GRAMMAR)) == (503, "SERVICE_UNAVAILABLE")


def test_the_rest_agrees_with_the_commands(api, cli, claude):
    text = f"{'a' * 250} https://example.org/{'b' * 60}"
    assert api.post("/check", json={"text": text}).json() == cli("check", text, "--json").json
    compared = api.post("/diff", json={"original": "a b", "suggested": "a c"}).json()
    assert compared == cli("diff", "a b", "a c", "--json").json
    found = api.post("/notes/search", json={"text": POSTS[0]}).json()
    assert found == cli("notes", "search", POSTS[0], "--json").json

    seat(claude, said())
    table = api.post("/roundtables", json={"topic": POSTS[0], "exitOnConsensus": True}).json()
    assert table == cli("roundtables", "show", table["id"], "--json").json
    more = api.post(f"/roundtables/{table['id']}/continue?debugTools=true").json()
    assert (
        more["roundsRun"],
        bool(more["_debug"]["toolCalls"] and more["consensusSummaryFull"]),
    ) == (2, True)

    profile = api.post("/profiles", json={"name": "Work", "voice": "Dry."}).json()
    assert (
        api.patch(f"/profiles/{profile['id']}", json={"principles": "Kind."}).json()["voice"]
        == "Dry."
    )
    posts = [added(api, post) for post in POSTS[:3]]
    draft = cli("draft", "--opportunity", posts[0].rpartition("/")[2], "--json").json
    assert api.get(f"/responses/{draft['responseId']}").json() == draft
    for route, command in (
        ("/opportunities", ("inbox", "list")),
        ("/profiles", ("profiles", "list")),
        ("/roundtables", ("roundtables", "list")),
    ):
        ((name, printed),) = cli(*command, "--json").json.items()
        assert [each.keys() for each in api.get(route).json()[name]] == [e.keys() for e in printed]
    assert api.get("/stats").json() == cli("stats", "--json").json
    pages = [api.get("/opportunities", params={"limit": 2, "offset": n}).json() for n in (0, 2)]
    assert sorted(post["text"] for page in pages for post in page["opportunities"]) == sorted(
        POSTS[:3]
    )
    assert [
        api.get("/stats", params={"profile": p}).json()["drafts"] for p in ("Default", "work")
    ] == [1, 0]
    assert refused(api.get("/stats?profile=none")) == (404, "ProfileNotFound")
    for body in (
        {},
        {"text": "a", "url": "https://example.org/a"},
        {"url": "words"},
        {"text": " "},
    ):
        assert refused(api.post("/opportunities", json=body)) == (400, "InvalidRequest")


def test_a_draft_is_streamed_and_hanging_up_cancels_it(api, claude, desk, profile):
    def events(answer):
        lines = (line.partition(": ")[2] for line in answer.iter_lines() if line[:1].isalpha())
        return ((event, json.loads(data)) for event, data in zip(lines, lines, strict=True))

    post, pause = added(api), threading.Event()
    claude.will(Say(ANSWER, pause=pause), REFUSAL, Say(ANSWER, pause=threading.Event()))
    assert refused(api.post("/opportunities/x/suggest/stream")) == (404, "OpportunityNotFound")
    wrong = api.post(f"{post}/suggest/stream?offsets=bytes")
    assert (refused(wrong)[0], wrong.headers["X-RateLimit-Remaining"]) == (400, "1000")
    with api.stream("POST", f"{post}/suggest/stream") as answer:
        stream = events(answer)
        assert next(data for event, data in stream if event == "text") == {"text": "Seedlings"}
        pause.set()
        event, draft = list(stream)[-1]
    assert (event, draft["text"], draft["version"]) == ("draft", ANSWER, 1)
    with api.stream("POST", f"{post}/suggest/stream") as answer:
        assert list(events(answer))[-1][1]["error"] == "AIGenerationFailed"
    with api.stream("POST", f"{post}/suggest/stream") as answer:
        assert "text" in (event for event, _ in events(answer))
    wait_until(lambda: desk.telemetry.runs(profile, example=False) == 3)
    assert len(api.get(f"{post}/responses").json()["responses"]) == 1


def test_twenty_drafts_at_once_get_their_own_versions_and_block_nothing(api, claude, home):
    post, pause = added(api), threading.Event()
    claude.writes = lambda body: Say(ANSWER, pause=pause)
    with ThreadPoolExecutor(20) as pool:
        try:
            drafts = [pool.submit(api.post, f"{post}/suggest") for _ in range(20)]
            wait_until(lambda: len(claude.requests) == 20)
            assert api.post("/check", json={"text": "Hi."}).json()["length"] == 3
            signed_in = dict([cookie_for(home)])
            assert httpx.get(api.base_url.join("/"), cookies=signed_in).status_code == 200
        finally:
            pause.set()
    assert sorted(draft.result().json()["version"] for draft in drafts) == list(range(1, 21))


def test_the_guards(api, desk, cli):
    post, url = added(api), str(api.base_url)
    document = httpx.get(f"{url}v1/openapi.json").json()
    for path, methods in document["paths"].items():
        for method in methods:
            status = httpx.request(method, api.base_url.join(path), content=b"{").status_code
            assert status == (200 if path == "/api/health" else 401), path
    key = cli("api-key", "--replace").out.strip()
    assert refused(api.get("/stats")) == (401, "Unauthorized")
    api.headers["Authorization"] = f"Bearer {key}"

    editor = {"Origin": "http://localhost:3000"}
    assert refused(api.get("/stats", headers={"Host": "elsewhere.example"})) == (400, "ForeignHost")
    assert refused(api.get("/stats", headers=editor)) == (403, "ForeignOrigin")
    desk.configuration.save(api_origins=["HTTP://localhost:3000/"])
    asking = {
        "Access-Control-Request-Method": "PATCH",
        "Access-Control-Request-Headers": "if-match",
    }
    for answer in (
        api.get("/stats", headers=editor),
        httpx.options(f"{url}responses/x", headers=editor | asking),
    ):
        assert (answer.status_code, answer.headers["Access-Control-Allow-Origin"]) == (
            200,
            editor["Origin"],
        )
    assert httpx.get(api.base_url.join("/"), headers=editor).status_code == 403

    desk.configuration.save(api_rate_limit=2)
    assert api.post("/suggestions", json={}).headers["X-RateLimit-Remaining"] == "2"
    answers = [api.post(f"{post}/suggest") for _ in range(3)]
    assert [(a.status_code, a.headers["X-RateLimit-Remaining"]) for a in answers] == [
        (200, "1"),
        (200, "0"),
        (429, "0"),
    ]
    limited = api.post("/suggestions", json=GRAMMAR, headers={"X-Forwarded-For": "127.0.0.9"})
    assert (refused(limited), limited.headers["X-RateLimit-Limit"]) == (
        (429, "RATE_LIMIT_EXCEEDED"),
        "2",
    )
    until = int(limited.headers["X-RateLimit-Reset"]) - datetime.now(UTC).timestamp()
    assert 0 < int(limited.headers["Retry-After"]) <= 60
    assert 0 < until <= 61
    assert api.get("/stats").status_code == 200

    chunk = b"100001\r\n" + b"a" * 0x100001 + b"\r\n"
    for size, start in (
        ({"Content-Length": 10**10}, b"{"),
        ({"Transfer-Encoding": "chunked"}, chunk),
    ):
        with closing(
            http.client.HTTPConnection("127.0.0.1", api.base_url.port, timeout=60)
        ) as link:
            link.putrequest("POST", "/api/check")
            for name, value in (size | {"Authorization": f"Bearer {key}"}).items():
                link.putheader(name, value)
            link.endheaders(start)  # and never the rest
            answer = link.getresponse()
            assert (answer.status, json.load(answer)["error"]) == (413, "PayloadTooLarge")
    too_long = api.post("/suggestions", content=b" " * (2**20 + 1))
    assert refused(too_long) == (413, "CONTENT_TOO_LONG")


def test_the_document_describes_every_answer(desk):
    for path, methods in api_for(desk).openapi()["paths"].items():
        for operation in methods.values():
            for status, answer in operation["responses"].items():
                ((kind, content),) = answer["content"].items()
                streams = path.endswith("/stream") and status == "200"
                assert kind == ("text/event-stream" if streams else "application/json")
                assert "$ref" in json.dumps(content), (path, status)


def test_a_blank_or_broken_key_variable(cli, monkeypatch):
    monkeypatch.setenv("REJOINDER_API_KEY", " ")
    assert cli("api-key").out == cli("api-key").out != "\n"
    monkeypatch.setenv("REJOINDER_API_KEY", "two words")
    assert "Correct it in REJOINDER_API_KEY" in cli("--no-browser").err


def test_listening_beyond_loopback_is_refused(cli):
    assert "ssh -L" in cli("--host", "0.0.0.0").err
    flags = ["--server.address=127.0.0.2", f"--server.port={free_port()}", "--server.headless=true"]
    done = subprocess.run(
        [sys.executable, "-m", "streamlit", "run", ROOT / "app.py", *flags],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "listens on 127.0.0.1 only" in done.stderr


@pytest.mark.slow
def test_schemathesis_finds_no_crash_and_no_answer_outside_the_schema(api, claude, tmp_path):
    seat(claude, said())
    post = added(api)
    known = {
        "/api/opportunities": post.rpartition("/")[2],
        "/api/responses": api.post(f"{post}/suggest").json()["responseId"],
        "/api/suggestions": api.post("/suggestions", json=GRAMMAR).json()["id"],
        "/api/roundtables": api.post("/roundtables", json={"topic": "Why?", "rounds": 1}).json()[
            "id"
        ],
        "/api/profiles": "Default",
    }
    real_records = "".join(
        f'[[operations]]\ninclude-path-regex = "^{path}"\n'
        f'parameters = {{ "path.id" = "{name}", profile = "Default" }}\n'
        for path, name in known.items()
    )
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    checks += ",response_schema_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{api.base_url}openapi.json",
        "--seed=1",
        "--max-examples=12",
        f"--checks={checks}",
        "--phases=fuzzing",
        f"--header=Authorization: {api.headers['Authorization']}",
    ]
    for settings in ("", real_records):
        (tmp_path / "schemathesis.toml").write_text(settings)
        done = subprocess.run(
            command,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            env=os.environ | {"NO_COLOR": "1"},
        )
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    assert len(claude.requests) > 10


def test_the_served_profile_can_be_deleted(api, desk, profile):
    other = desk.profiles.create("Other").id
    desk.deletion.profile(profile)
    added(api)
    assert desk.inbox.count(other) == 1
