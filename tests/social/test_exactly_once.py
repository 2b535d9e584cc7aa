"""Two hundred sends, while everything goes wrong."""

import random
import threading
from collections import Counter

import pytest

from tests.support.machine import python
from tests.support.proxy import Fault

POSTS = 100  # on each platform
# Sends each draft that it is given, twice at once like a double click, by the real command's calls.
SENDER = """
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
import rejoinder
from rejoinder.social.outbox import Choices

desk, english = rejoinder.open_desk(), Choices(language="en")  # detecting it is slow to start

def press(draft_id):
    with suppress(rejoinder.RejoinderError):
        desk.outbox.approve(desk.outbox.prepare(draft_id, english))
    with suppress(rejoinder.RejoinderError):
        if delivery := desk.outbox.latest(desk.drafts.get(draft_id).opportunity_id):
            desk.outbox.deliver(delivery.id)

with ThreadPoolExecutor(2) as clicks:
    for draft_id in sys.argv[1:]:
        list(clicks.map(press, [draft_id] * 2))
"""
FAULTS = (
    *(Fault(arrives, status) for arrives in (True, False) for status in (None, 500, 502, 504)),
    Fault(True, 200, b'{"torn'),
    Fault(True, 200, b"{}"),
)
KILLS = 10


@pytest.mark.slow
def test_no_reply_is_doubled_and_no_draft_is_lost(desk, profile, me, stranger, mastodon):
    stranger.post_all([stranger.record(f"Why {n}?", mention=me) for n in range(POSTS)])
    for number in range(POSTS):
        mastodon.post("ann", f"@me why {number}?")
    desk.configuration.save(daily_cap=1000, author_cap=1000)
    desk.polling.poll(profile)
    posts = [each.opportunity for each in desk.inbox.find(profile).posts]
    drafts = {
        desk.drafts.write(p.id, f"Answer {n}.").id: f"Answer {n}." for n, p in enumerate(posts)
    }
    chance, senders, met, lock = random.Random(1), [], Counter(), threading.Lock()

    def kill():
        for sender in senders:
            sender.kill()

    def choose(request):
        with lock:
            writing, roll = request.startswith("POST"), chance.random()
            met["writes"] += writing
            if writing and met["writes"] % 20 == 0 and met["kills"] < KILLS:
                met["kills"] += 1
                mastodon.keys.clear()  # as after an hour
                return Fault(met["kills"] % 2 == 0, then=kill)
            if roll >= (0.5 if writing else 0.1):
                return None
            met["faults"] += 1
            return chance.choice(FAULTS if writing else FAULTS[:8])

    def unsent():
        return [each for each in drafts if desk.drafts.get(each).status != "posted"]

    me.proxy.choose = mastodon.proxy.choose = choose
    for _ in range(KILLS + 8):
        if left := unsent():
            senders[:] = [python(SENDER, *left) for _ in range(2)]
            assert {sender.wait() for sender in senders} <= {0, -9}
    assert (len(drafts), unsent(), met["kills"], met["faults"] > 150) == (200, [], KILLS, True)
    arrived = [(r["value"]["reply"]["parent"]["uri"], r["value"]["text"]) for r in me.records()]
    arrived += [
        (each["in_reply_to_id"], each["text"].removeprefix("@ann ")) for each in mastodon.sent
    ]
    assert sorted(arrived) == sorted(zip((p.post.id for p in posts), drafts.values(), strict=True))
    assert {each: desk.drafts.get(each).text for each in drafts} == drafts
