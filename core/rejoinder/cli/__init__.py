"""The command line. Commands import the core as they run, so that --help is instant."""

import click

from rejoinder.cli import accounts, data, drafts, inbox, lab, notes, prompts, roundtables, voice
from rejoinder.cli.call import Call, shared_options, use_utf8
from rejoinder.cli.data import api_key, doctor, stats
from rejoinder.cli.drafts import posted, retract, send
from rejoinder.cli.texts import check, diff, rules, suggest, suggestions


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--port", type=click.IntRange(1, 65535), help="Default: the first free one from 8501."
)
@click.option("--no-browser", is_flag=True, help="Don't open the dashboard in a browser.")
@click.option("--host", hidden=True)  # only to say why not
@click.version_option(package_name="rejoinder")
@shared_options
def main(call: Call, port: int | None, no_browser: bool, host: str | None = None) -> None:
    """Draft short replies from your own notes. With no command, serve the dashboard and
    the REST API."""
    use_utf8()
    if click.get_current_context().invoked_subcommand is None:
        from rejoinder.api.origin import refuse_beyond_loopback
        from rejoinder.cli.serve import serve

        refuse_beyond_loopback(host or "localhost")
        serve(call, port, open_browser=not no_browser)


for command in (
    notes.notes,
    accounts.accounts,
    inbox.inbox,
    drafts.draft,
    send,
    posted,
    retract,
    check,
    diff,
    rules,
    voice.voice,
    suggest,
    suggestions,
    roundtables.roundtable,
    roundtables.roundtables,
    roundtables.mcp,
    prompts.prompts,
    lab.lab,
    data.profiles,
    data.export,
    data.import_,
    stats,
    doctor,
    api_key,
):
    main.add_command(command)
