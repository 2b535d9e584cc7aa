"""A model that obeys one instruction, so that a prompt can really be better than another."""

import json

from rejoinder.llm.prompt_editing import from_texts, texts_of

ANSWER = "Seedlings are short of light, so they get floppy."
CLOSER = "Hope this helps!"
CURE = "End on the last fact."
CROPS = "tomato pepper basil kale leek melon squash chard bean pea dill okra"
POSTS = [f"Why are my {crop} seedlings so tall and floppy?" for crop in CROPS.split()]


def obedient(body):
    return ANSWER if CURE in body["system"][0]["text"] else f"{ANSWER} {CLOSER}"


def edited(desk, name="drafting", note="", **layers):
    parent = desk.prompts.in_use(name)
    prompt = from_texts(name, texts_of(parent.prompt) | (layers or {"verification": CURE}))
    return desk.prompts.save(prompt, parent.id, note)


def cases_file(folder, rows=POSTS):
    rows = [{"text": row} if isinstance(row, str) else row for row in rows]
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    return folder / "cases.jsonl"


def drafted(desk, text=POSTS[0], platform="bluesky"):
    return desk.drafting.draft(desk.inbox.paste(desk.profiles.find().id, text, platform).id)
