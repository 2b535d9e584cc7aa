"""`voice` and its commands."""

from typing import TYPE_CHECKING, BinaryIO

import click

from rejoinder.cli.call import Call, require_one, shared_options

if TYPE_CHECKING:
    from rejoinder.store.profiles import Lesson


@click.group()
@shared_options
def voice(call: Call) -> None:
    """Teach Rejoinder how you write."""


@voice.command("import")
@click.argument("file", type=click.File("rb"))
@shared_options
def import_replies(call: Call, file: BinaryIO) -> None:
    """Add replies that you wrote, from a CSV, JSON or text FILE, or - for stdin."""
    from rejoinder.voice.replies import MAX_BYTES, replies_in_file

    texts = replies_in_file(getattr(file, "name", "The input"), file.read(MAX_BYTES + 1))
    imported = call.desk.replies.add(call.profile_id, texts, call.progress)
    call.show(imported.to_json(), lambda _: f"{imported.summary} See `rejoinder voice show`.")


@voice.command()
@shared_options
def show(call: Call) -> None:
    """Show the voice, and the changes that are proposed for it."""
    _show(call)


@voice.command()
@click.argument("proposal")
@shared_options
def accept(call: Call, proposal: str) -> None:
    """Make the change that PROPOSAL, an id, describes."""
    call.desk.lessons.accept(call.profile_id, proposal)
    _show(call)


@voice.command()
@click.argument("proposal")
@shared_options
def decline(call: Call, proposal: str) -> None:
    """Don't propose this again."""
    call.desk.lessons.decline(call.profile_id, proposal)
    _show(call)


@voice.command()
@click.argument("proposal")
@shared_options
def undo(call: Call, proposal: str) -> None:
    """Take back an accept or a decline."""
    call.desk.lessons.undo(call.profile_id, proposal)
    _show(call)


@voice.command()
@click.argument("post")
@click.option("--proposal", metavar="ID", help="The change to try.")
@click.option("--voice", "description", help="Or a whole new voice description.")
@click.option("--point", default="", help="What you want to say.")
@shared_options
def preview(
    call: Call, post: str, proposal: str | None, description: str | None, point: str
) -> None:
    """Answer POST in the old voice and in the new. Nothing is changed."""
    require_one(proposal=proposal, voice=description)
    from rejoinder.voice.lessons import Trial

    trial = Trial(post=post, lesson_id=proposal or "", voice=description or "", point=point)
    both = call.desk.previews.write(call.profile_id, trial, call.progress)
    call.show(both.to_json(), lambda _: f"Old: {both.old.text}\nNew: {both.new.text}")
    call.warn_of_spending()


def _show(call: Call) -> None:
    desk, profile_id = call.desk, call.profile_id
    description, habits = desk.profiles.find(profile_id).voice, desk.replies.habits(profile_id)
    proposed, decided = desk.lessons.proposed(profile_id), desk.lessons.decided(profile_id)
    result = {
        "voice": description,
        "habits": habits and habits.to_json(),
        "proposed": [proposal.to_json() for proposal in proposed],
        "decided": [lesson.to_json() for lesson in decided],
    }
    lines = [
        f"Voice: {description or 'the default'}",
        *(_describe("Proposed", proposal) for proposal in proposed),
        *(_describe("Accepted" if each.accepted else "Declined", each) for each in decided),
    ]
    call.show(result, lambda _: "\n\n".join(lines))


def _describe(status: str, lesson: "Lesson") -> str:
    return f"{status} ({lesson.id}): {lesson.title}\n  {lesson.change}"
