"""The command line. Commands import the core as they run, so that --help is instant."""

import click

from rejoinder.cli import accounts, admin, lab, notes, profiles, replies, review
from rejoinder.cli.invocation import Invocation, shared_options, use_utf8


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--port", type=click.IntRange(1, 65535), help="Default: the first free one from 8501."
)
@click.option("--no-browser", is_flag=True, help="Don't open the dashboard in a browser.")
@click.option("--host", hidden=True)  # only to say why not
@click.version_option(package_name="rejoinder")
@shared_options
def main(call: Invocation, port: int | None, no_browser: bool, host: str | None = None) -> None:
    """Draft short replies from your own notes. With no command, serve the dashboard and
    the REST API."""
    use_utf8()
    if click.get_current_context().invoked_subcommand is None:
        from rejoinder.api.origin import refuse_beyond_loopback

        refuse_beyond_loopback(host or "localhost")
        admin.serve(call, port, open_browser=not no_browser)


for command in (
    notes.notes,
    accounts.accounts,
    replies.inbox,
    replies.draft,
    replies.send,
    replies.posted,
    replies.retract,
    review.check,
    review.diff,
    review.suggest,
    review.suggestions,
    review.roundtable,
    review.roundtables,
    profiles.profiles,
    profiles.rules,
    profiles.voice,
    lab.lab,
    lab.prompts,
    lab.stats,
    admin.mcp,
    admin.export,
    admin.import_,
    admin.doctor,
    admin.api_key,
):
    main.add_command(command)
