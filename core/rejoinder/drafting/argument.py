"""A post's reasoning, set out so that a reply can meet one part of it."""

from rejoinder.models import Model
from rejoinder.progress import Progress
from rejoinder.prompts import prompt_for
from rejoinder.records.opportunities import Argument

NOTHING = ("none", "n/a", "not stated", "not given", "null")


def set_out(post: str, model: Model, progress: Progress) -> Argument:
    request = prompt_for("argument", small_model=model.small).request({}, {"post": post})
    proposed, _ = model.extract(request, Argument, progress)
    parts = {name: " ".join(text.split()) for name, text in proposed}
    return Argument(
        **{name: "" if text.lower().strip(".") in NOTHING else text for name, text in parts.items()}
    )
