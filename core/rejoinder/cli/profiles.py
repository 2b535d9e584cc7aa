"""A profile and how it writes: `profiles`, `rules` and `voice`."""

from typing import TYPE_CHECKING, BinaryIO

import click

from rejoinder.cli.invocation import Invocation, require_one, shared_options
from rejoinder.text.input import accept

if TYPE_CHECKING:
    from rejoinder.store.profiles import Lesson


@click.group()
@shared_options
def profiles(call: Invocation) -> None:
    """List, add and delete profiles."""


@profiles.command("list")
@shared_options
def list_profiles(call: Invocation) -> None:
    """The first is the default."""
    _show_profiles(call)


@profiles.command("add")
@click.argument("name")
@shared_options
def add_profile(call: Invocation, name: str) -> None:
    """Add a profile, with its own voice, rules, notes and accounts."""
    call.desk.profiles.create(name)
    _show_profiles(call)


@profiles.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Don't ask.")
@shared_options
def delete(call: Invocation, name: str, yes: bool) -> None:
    """Delete a profile and all that is its own. Your own note files stay."""
    erasing, profile = call.desk.deletion, call.desk.profiles.find(accept(name, "profile's name"))
    if not yes:
        click.confirm(f"{erasing.warning(profile.id)} Delete it?", abort=True, err=True)
    erasing.profile(profile.id)
    _show_profiles(call)


def _show_profiles(call: Invocation) -> None:
    from rejoinder.views import ProfileView

    listed = [ProfileView.of(each) for each in call.desk.profiles.all()]
    call.show({"profiles": listed}, "\n".join(each.name for each in listed))


@click.group()
@shared_options
def rules(call: Invocation) -> None:
    """See and change a profile's writing rules."""


@rules.command("list")
@shared_options
def list_rules(call: Invocation) -> None:
    """List each rule with its action."""
    _show_rules(call)


@rules.command("set")
@click.argument("rule")
@click.argument("action")
@shared_options
def set_action(call: Invocation, rule: str, action: str) -> None:
    """Set RULE's ACTION to off, log, fix, reask or block."""
    call.desk.rules.set_action(call.profile_id, rule, action)
    _show_rules(call)


@rules.command("add")
@click.argument("phrase")
@click.option("--pattern", is_flag=True, help="PHRASE is a regular expression.")
@click.option("--message", default="", help="What to say when it is found.")
@click.option("--replacement", help="What a fix puts in its place; empty deletes it.")
@shared_options
def add_rule(
    call: Invocation, phrase: str, pattern: bool, message: str, replacement: str | None
) -> None:
    """Add a rule of your own against PHRASE."""
    from rejoinder.store.profiles import OwnRule

    own = OwnRule(find=phrase, is_pattern=pattern, message=message, replacement=replacement)
    call.desk.rules.add(call.profile_id, own)
    _show_rules(call)


@rules.command()
@click.argument("rule")
@shared_options
def remove(call: Invocation, rule: str) -> None:
    """Remove a rule of your own."""
    call.desk.rules.remove(call.profile_id, rule)
    _show_rules(call)


def _show_rules(call: Invocation) -> None:
    from rejoinder.views import RuleView

    chosen = call.desk.rules.get(call.profile_id)
    listed = [
        RuleView.of(rule, action=rule.action_in(chosen))
        for rule in call.desk.rules.catalogue(call.profile_id)
    ]
    lines = [f"{rule.id:<20}{rule.action:<7}{rule.message}" for rule in listed]
    call.show({"rules": listed}, "\n".join(lines))


@click.group()
@shared_options
def voice(call: Invocation) -> None:
    """Teach Rejoinder how you write."""


@voice.command("import")
@click.argument("file", type=click.File("rb"))
@shared_options
def import_replies(call: Invocation, file: BinaryIO) -> None:
    """Add replies that you wrote, from a CSV, JSON or text FILE or an archive, or - for stdin."""
    from rejoinder.voice.importing import found_in_file

    texts, public = found_in_file(getattr(file, "name", "The input"), file)
    imported = call.desk.replies.add(call.profile_id, texts, call.progress, public=public)
    call.show(imported, f"{imported.summary} See `rejoinder voice show`.")


@voice.command()
@shared_options
def show(call: Invocation) -> None:
    """Show the voice, and the changes that are proposed for it."""
    _show_voice(call)


@voice.command("accept")
@click.argument("proposal")
@shared_options
def accept_lesson(call: Invocation, proposal: str) -> None:
    """Make the change that PROPOSAL, an id, describes."""
    call.desk.lessons.accept(call.profile_id, proposal)
    _show_voice(call)


@voice.command()
@click.argument("proposal")
@shared_options
def decline(call: Invocation, proposal: str) -> None:
    """Don't propose this again."""
    call.desk.lessons.decline(call.profile_id, proposal)
    _show_voice(call)


@voice.command()
@click.argument("proposal")
@shared_options
def undo(call: Invocation, proposal: str) -> None:
    """Take back an accept or a decline."""
    call.desk.lessons.undo(call.profile_id, proposal)
    _show_voice(call)


@voice.command()
@click.argument("post")
@click.option("--proposal", metavar="ID", help="The change to try.")
@click.option("--voice", "description", help="Or a whole new voice description.")
@click.option("--point", default="", help="What you want to say.")
@shared_options
def preview(
    call: Invocation, post: str, proposal: str | None, description: str | None, point: str
) -> None:
    """Answer POST in the old voice and in the new. Nothing is changed."""
    require_one(proposal=proposal, voice=description)
    from rejoinder.voice.lessons import Trial

    trial = Trial(post=post, lesson_id=proposal or "", voice=description or "", point=point)
    both = call.desk.previews.write(call.profile_id, trial, call.progress)
    call.show(both, f"Old: {both.old.text}\nNew: {both.new.text}")
    call.warn_of_spending()


def _show_voice(call: Invocation) -> None:
    desk, profile_id = call.desk, call.profile_id
    description, habits = desk.profiles.find(profile_id).voice, desk.replies.habits(profile_id)
    proposed, decided = desk.lessons.proposed(profile_id), desk.lessons.decided(profile_id)
    result = {"voice": description, "habits": habits, "proposed": proposed, "decided": decided}
    lines = [
        f"Voice: {description or 'the default'}",
        *(_describe_lesson("Proposed", proposal) for proposal in proposed),
        *(_describe_lesson("Accepted" if each.accepted else "Declined", each) for each in decided),
    ]
    call.show(result, "\n\n".join(lines))


def _describe_lesson(status: str, lesson: "Lesson") -> str:
    return f"{status} ({lesson.id}): {lesson.title}\n  {lesson.change}"
