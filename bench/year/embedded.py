"""The memory of a dashboard that drafts with the embedded model."""

import time

from bench.data import Row
from bench.year.processes import dashboard
from rejoinder import Desk, tasks

IDLE_SECONDS = 20
DRAFTS = 3


def memory(desk: Desk, posts: list[Row]) -> Row:
    profile_id, peak = desk.profiles.find().id, 0
    with dashboard(desk, model="local", idle_seconds=IDLE_SECONDS) as server:
        for row in posts[-DRAFTS:]:
            post = desk.inbox.paste(profile_id, row["text"])
            tasks.draft.submit(desk, post.id)
            while (job := desk.jobs.current("draft", post.id)) and job.active:
                peak = max(peak, server.megabytes)
                time.sleep(0.5)
        time.sleep(IDLE_SECONDS + 10)
        return {"peakMegabytes": peak, "idleMegabytes": server.megabytes}
