"""A made-up year of drafting, written straight into a store."""

import json
import random
from collections.abc import Mapping
from datetime import timedelta

from rejoinder import Desk
from rejoinder.rules.platforms import platform_named
from rejoinder.schema import Record, new_id, now
from rejoinder.store.drafts import Citation, Draft, DraftMetadata, Tokens, Violation
from rejoinder.store.posts import Opportunity
from rejoinder.store.runs import Generation

RULES = ("support.claim", "closer.generic", "length.max", "leak.source", "support.number")
MODELS = {"claude-sonnet-5-6": "drafting", "local:small": "drafting-short"}
REASONS = ("", "Too long", "Wrong facts: the dose", "Not my voice")
TEXT = "Seedlings grow tall when they are short of light. Keep a lamp just above the leaves."
DAYS = 365


def fill(desk: Desk, drafts: int, chance: random.Random) -> None:
    profile_id = desk.profiles.find().id
    with desk.database.transaction():
        for number in range(drafts):
            platform = chance.choice(("bluesky", "mastodon"))
            post = Opportunity(profile_id=profile_id, platform=platform, text="Why so floppy?")
            age = (drafts - 1 - number) / drafts
            insert(desk, {"opportunities": post} | made_up_run(post, age, chance))


def insert(desk: Desk, records: Mapping[str, Record]) -> None:
    for table, record in records.items():
        document = json.dumps(record.to_json())
        desk.database.execute(f"INSERT INTO {table} (doc) VALUES (?)", [document])


def made_up_run(
    post: Opportunity, age: float, chance: random.Random, note: str = ""
) -> dict[str, Record]:
    """By table. The age is in years."""
    profile_id, platform, model = post.profile_id, post.platform, chance.choice(list(MODELS))
    rules = chance.choices(RULES, k=chance.randint(1, 3)) * (chance.random() < 0.3 - 0.2 * age)
    first = [Violation(rule=rule, start=0, end=9, message="It breaks a rule.") for rule in rules]
    failed, status = chance.random() < 0.02, chance.choice(("draft", "posted", "dismissed"))
    run = Generation(
        profile_id=profile_id,
        opportunity_id=post.id,
        platform=platform,
        example=False,
        model=model,
        prompt_version=f"{MODELS[model]}@0000000{int(age * 3)}",
        draft_id=None if failed else new_id(),
        error="ModelError" if failed else None,
        violations=[] if failed else [first],
        remaining=None if failed else first[1:],
        stage_milliseconds={
            stage: round(chance.lognormvariate(size, 0.4))
            for stage, size in (("analysis", 7), ("search", 4), ("writing", 8), ("checking", 5))
        },
        tokens=Tokens(input=1800, output=60),
        cost=0.004 * model.startswith("claude"),
        created_at=now() - timedelta(days=age * DAYS),
    )
    if not run.draft_id:
        return {"generations": run}
    draft = Draft(
        id=run.draft_id,
        opportunity_id=post.id,
        profile_id=profile_id,
        text=TEXT if chance.random() < 0.6 else TEXT.replace("tall", "long and thin"),
        offered=TEXT,
        first_output=TEXT,
        version=1,
        status=status,
        learnt=True,
        dismissal_reason=chance.choice(REASONS) * (status == "dismissed"),
        metadata=DraftMetadata(
            constraints=platform_named(platform).constraints,
            model=model,
            trace_id=run.id,
            citations=[Citation(source=note, chunk_id=run.id, text=TEXT, score=0.7)] * bool(note),
        ),
    )
    return {"drafts": draft, "generations": run}
