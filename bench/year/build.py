"""A year of heavy use. The notes are really indexed; the posts and drafts are made up."""

import random
from datetime import datetime, timedelta
from pathlib import Path

from bench.data import Row, add_notes, made_up_notes, read_rows
from bench.history import insert, made_up_run
from rejoinder import Desk, open_desk
from rejoinder.progress import unreported
from rejoinder.schema import now
from rejoinder.store.posts import Author, Fit, Opportunity, OpportunityStatus, Origin, Post
from rejoinder.store.runs import Step, Trace

NOTES, POSTS, DRAFTS = 20_000, 100_000, 20_000
YEAR = timedelta(days=365)
BACKLOG = timedelta(days=30)  # of posts to the user that still wait
TO_THE_USER = 0.1
PROMPT_CHARACTERS = 6000


def year_in(folder: Path, data: Path, share: float) -> Desk:
    """One that is already there is used again."""
    desk, chance = open_desk(folder / "home"), random.Random(1)
    if not (folder / "built").exists():
        real = read_rows(data / "notes.jsonl")
        notes = real + made_up_notes(real, round(NOTES * share) - len(real), chance)
        add_notes(desk, desk.profiles.find().id, folder / "notes", notes)
        texts = [*read_rows(data / "queries.jsonl"), *read_rows(data / "posts.jsonl")]
        _fill(desk, round(POSTS * share), texts, folder / "notes", chance)
        (folder / "built").touch()
    return desk


def _fill(desk: Desk, posts: int, texts: list[Row], notes: Path, chance: random.Random) -> None:
    profile_id = desk.profiles.find().id
    state, paths = desk.notes.state(profile_id) or "", sorted(map(str, notes.iterdir()))
    expiry = timedelta(days=desk.configuration.load().expire_days)
    with desk.database.transaction():
        for number in range(posts):
            age = YEAR * (1 - number / posts)
            origin: Origin = "mention" if chance.random() < TO_THE_USER else "search"
            waiting = age < (BACKLOG if origin == "mention" else expiry)
            drafted, note = number % (POSTS // DRAFTS) == 0, chance.choice(paths)
            status: OpportunityStatus = "responded" if drafted else "expired"
            text = f"{(words := chance.choice(texts)['text'][:480])} ({number})"
            post = Opportunity(
                profile_id=profile_id,
                platform="mastodon",
                text=text,
                status="pending" if waiting else status,
                created_at=now() - age,
                origin=origin,
                search="#beer" * (origin == "search"),
                uri=(original := _post(number, text, now() - age, chance)).uri,
                post=original,
                fit=Fit(
                    score=(score := chance.random()),
                    answerable=score > 0.6,
                    note=note,
                    notes_state=state,
                    care=desk.drafting.care.scores(words, unreported),
                ),
            )
            insert(desk, {"opportunities": post})
            if drafted:
                run = made_up_run(post, age / YEAR, chance, note)
                insert(desk, run | {"traces": _trace(run["generations"].id, post, note)})


def _post(number: int, text: str, when: datetime, chance: random.Random) -> Post:
    handle = f"reader{chance.randrange(5000)}"
    uri = f"https://social.example/@{handle}/{number}"
    author = Author(uri=uri.rpartition("/")[0], handle=handle, name=handle.title())
    reach = int(chance.expovariate(0.2))
    return Post(
        uri=uri, id=str(number), url=uri, author=author, text=text, posted_at=when, reach=reach
    )


def _trace(trace_id: str, post: Opportunity, note: str) -> Trace:
    """As large as a real one."""
    prompt = {"system": (post.text * PROMPT_CHARACTERS)[:PROMPT_CHARACTERS], "messages": []}
    return Trace(
        id=trace_id,
        profile_id=post.profile_id,
        opportunity_id=post.id,
        note_paths=[note],
        steps=[
            Step(stage=stage, milliseconds=900, details={"request": prompt})
            for stage in ("analysis", "writing")
        ],
    )
