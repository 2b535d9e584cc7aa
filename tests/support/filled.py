"""A profile with something in every table, and one text in every field that isn't the user's."""

import json

from rejoinder import tasks
from rejoinder.store.drafts import RewriteOptions
from tests.support.claude import ARGUMENT
from tests.support.lab import ANSWER, CLOSER, POSTS, edited
from tests.support.seats import said, seat


def fill(desk, profile, claude, mastodon, folder, text, name="plain"):
    """`name` is for where a file's name stands. Returns the drafts: sent, dismissed and open."""
    folder.mkdir()
    front = f"---\ntitle: {json.dumps(text)}\ntags: [{json.dumps(text)}]\n---\n"
    note = f"Seedlings grow tall and floppy when they are short of light. {text}"
    (folder / f"{name}.md").write_text(f"{front}# `{text}`\n\n```\n{note}\n```\n", encoding="utf-8")
    (folder / f"{name}.pdf").write_bytes(b"no PDF")
    desk.notes.add(profile, [folder])
    desk.notes.upload(profile, f"{name}.txt", note.encode())
    desk.notebook.create(profile, name, f"Stoneware wants 1220 degrees. {text}")
    desk.notes.sync(profile)
    desk.replies.add(profile, [f"Try a lamp. {text}"])

    mastodon.post("ann", f"Seed diary {text}")
    author = mastodon.post("ann", "x")["account"] | {"display_name": text, "note": text}
    shown = {
        "account": author,
        "spoiler_text": text[:80],
        "in_reply_to_id": next(iter(mastodon.statuses)),
        "media_attachments": [{"id": "1", "type": "image", "description": text}],
        "card": {"title": text, "url": "https://elsewhere.example/card"},
    }
    for post in (*POSTS[:3], "Which chainsaw should I buy?"):
        mastodon.post("ann", f"{text} @me {post}", **shown)
    desk.polling.poll(profile)
    desk.ranking.rank(profile)
    *posts, unanswered = desk.inbox.newest(profile)

    claude.analysis |= {"mainTopic": text, "domain": text, "keywords": ["seedlings", "light", text]}
    claude.writes = lambda body: f"{ANSWER} {text} {CLOSER}"
    claude.shapes["claim"] = lambda body: dict.fromkeys(ARGUMENT, text)
    desk.configuration.save(max_reasks=0)
    sent, dismissed, opened = (desk.drafting.draft(post.id) for post in posts)
    desk.drafting.argument(opened.opportunity_id)
    desk.drafting.draft(unanswered.id)
    desk.drafts.edit(sent.id, f"More light. {text[:60]}")
    desk.outbox.deliver(desk.outbox.approve(desk.outbox.prepare(sent.id)).id)
    desk.drafts.dismiss(dismissed.id, text[:100])
    claude.will(f"Seedlings lack light. {text}")
    desk.suggestions.for_draft(opened.id, RewriteOptions())

    seat(claude, said(text[:200], reasoning=text, keyPoints=[text], counterArguments=[text]))
    desk.roundtables.run(desk.roundtables.start(profile, f"{POSTS[0]} {text}", rounds=1).id)
    desk.lab.sets.from_history(profile, "History", ["any"])
    version = desk.prompts.activate(edited(desk).id)
    desk.lab.workbench.type(version.id, "role", "You answer posts, curtly.")
    desk.lab.experiments.run(
        desk.lab.experiments.start(desk.lab.workbench.plan_try(profile, version.id)).id
    )
    tasks.sync.submit(desk, profile)
    desk.jobs.cancel(tasks.draft.submit(desk, opened.opportunity_id))
    return sent, dismissed, opened
