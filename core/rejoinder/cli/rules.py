"""`rules`."""

import click

from rejoinder.cli.call import Call, shared_options


@click.group()
@shared_options
def rules(call: Call) -> None:
    """See and change a profile's writing rules."""


@rules.command("list")
@shared_options
def list_rules(call: Call) -> None:
    """List each rule with its action."""
    _show(call)


@rules.command("set")
@click.argument("rule")
@click.argument("action")
@shared_options
def set_action(call: Call, rule: str, action: str) -> None:
    """Set RULE's ACTION to off, log, fix, reask or block."""
    call.desk.rules.set_action(call.profile_id, rule, action)
    _show(call)


@rules.command()
@click.argument("phrase")
@click.option("--pattern", is_flag=True, help="PHRASE is a regular expression.")
@click.option("--message", default="", help="What to say when it is found.")
@click.option("--replacement", help="What a fix puts in its place; empty deletes it.")
@shared_options
def add(call: Call, phrase: str, pattern: bool, message: str, replacement: str | None) -> None:
    """Add a rule of your own against PHRASE."""
    from rejoinder.records.rules import OwnRule

    own = OwnRule(find=phrase, is_pattern=pattern, message=message, replacement=replacement)
    call.desk.rules.add(call.profile_id, own)
    _show(call)


@rules.command()
@click.argument("rule")
@shared_options
def remove(call: Call, rule: str) -> None:
    """Remove a rule of your own."""
    call.desk.rules.remove(call.profile_id, rule)
    _show(call)


def _show(call: Call) -> None:
    chosen = call.desk.rules.get(call.profile_id)
    listed = [
        {"id": rule.id, "action": rule.action_in(chosen), "message": rule.message}
        for rule in call.desk.rules.catalogue(call.profile_id)
    ]
    lines = [f"{rule['id']:<20}{rule['action']:<7}{rule['message']}" for rule in listed]
    call.show({"rules": listed}, lambda _: "\n".join(lines))
