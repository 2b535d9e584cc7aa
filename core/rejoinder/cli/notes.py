"""Adding, syncing and searching notes: `notes`."""

from typing import TYPE_CHECKING, BinaryIO

import click

from rejoinder.cli.invocation import (
    Invocation,
    batch_option,
    require_one,
    run_batch,
    shared_options,
    tell,
)

if TYPE_CHECKING:
    from rejoinder.notes.records import SearchResult, SyncReport


@click.group()
@shared_options
def notes(call: Invocation) -> None:
    """Add, sync and search your notes."""


@notes.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH_OR_URL...")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave this out. May be repeated.")
@click.option(
    "--reference/--own",
    default=None,
    help="Who wrote it. Default: you, but for a site.",
)
@click.option("--address", metavar="URL", help="Where the files are published, for links.")
@shared_options
def add(
    call: Invocation,
    paths: tuple[str, ...],
    exclude: tuple[str, ...],
    reference: bool | None,
    address: str | None,
) -> None:
    """Add files, folders and sites, and index them."""
    from rejoinder.notes.exclusions import describe_count

    for source in call.desk.notes.add(
        call.profile_id, paths, exclude, reference=reference, address=address
    ):
        for line, count in call.desk.notes.left_out(source).items():
            tell(describe_count(line, count))
    _report(call, call.desk.notes.sync(call.profile_id, call.progress))


@notes.command()
@click.option("--rebuild", is_flag=True, help="Throw the index away and build it again.")
@shared_options
def sync(call: Invocation, rebuild: bool) -> None:
    """Index what has changed, and drop what is gone."""
    call.desk.notes.sites.make_due(call.profile_id)
    run = call.desk.notes.rebuild if rebuild else call.desk.notes.sync
    _report(call, run(call.profile_id, call.progress))


@notes.command()
@click.argument("path")
@click.option("--forget-exclusions", is_flag=True, help="Or they hold if you add it again.")
@shared_options
def remove(call: Invocation, path: str, forget_exclusions: bool) -> None:
    """Forget a file, folder or site that you added, and its text in citations. Your files stay."""
    library = call.desk.notes
    source = library.source_at(call.profile_id, path)
    removed = library.remove(source.id, forget_exclusions=forget_exclusions)
    report = library.sync_files(call.profile_id, call.progress)
    _report(call, report.model_copy(update={"removed": report.removed + removed}))


@notes.command("list")
@shared_options
def list_sources(call: Invocation) -> None:
    """List the files, folders and sites that you added."""
    from rejoinder.notes.exclusions import describe_count
    from rejoinder.views import SourceView

    library = call.desk.notes
    sources = [
        SourceView.of(each, notes=library.count(source_id=each.id), left_out=library.left_out(each))
        for each in library.sources(call.profile_id)
    ]
    lines = [
        f"{source.notes:>6}  {source.path}{' (reference)' if source.reference else ''}"
        + "".join(f"\n{'':8}{describe_count(*each)}" for each in source.left_out.items())
        for source in sources
    ]
    call.show({"sources": sources}, "\n".join(lines) or "No notes yet.")


@notes.command()
@click.argument("text", required=False)
@batch_option
@shared_options
def search(call: Invocation, text: str | None, batch: BinaryIO | None) -> None:
    """Find the three notes nearest to TEXT, and say whether they can answer it."""
    require_one(TEXT=text, batch=batch)
    _offer_rebuild(call)

    def found(query: str) -> "SearchResult":
        return call.desk.notes.search(call.profile_id, query, call.progress)

    if batch:
        run_batch(batch, lambda row: found(row.text("text")))
    else:
        result = found(text or "")
        call.show(result, _describe_search(result))


@notes.command()
@shared_options
def gaps(call: Invocation) -> None:
    """List the topics that people asked about and no note answers."""
    found = call.desk.gaps.topics(call.profile_id)
    lines = [f"{len(gap.posts):>6}  {gap.topic}" for gap in found]
    call.show({"gaps": found}, "\n".join(lines) or "None.")


@notes.command()
@shared_options
def used(call: Invocation) -> None:
    """List the notes that drafts drew on, and for how many posts."""
    found = call.desk.notes.usage(call.profile_id)
    lines = [f"{usage.posts:>6}  {usage.source}" for usage in found]
    call.show({"notes": found}, "\n".join(lines) or "None.")


@notes.command()
@click.option("--forget", metavar="ID", multiple=True, help="No longer draw on this reply.")
@shared_options
def replies(call: Invocation, forget: tuple[str, ...]) -> None:
    """List your own public replies that drafts may draw on."""
    own = call.desk.notes.replies
    while own.unlearnt(call.profile_id, 1):
        own.learn_sent(call.profile_id, call.progress)
    for reply_id in forget:
        own.forget(call.profile_id, reply_id)
    found = own.newest(call.profile_id)
    lines = [f"{each.id}  {each.answered_on}  {each.question}\n  {each.text}" for each in found]
    call.show({"replies": found}, "\n".join(lines) or "None.")


def _offer_rebuild(call: Invocation) -> None:
    if offer := call.desk.notes.rebuild_offer:
        tell(f"{offer} Run `rejoinder notes sync --rebuild`.")


def _report(call: Invocation, report: "SyncReport") -> None:
    _offer_rebuild(call)
    lines = [report.summary, *(f"Skipped {s.source}: {s.reason}" for s in report.skipped)]
    call.show(report, "\n".join(lines))


def _describe_search(result: "SearchResult") -> str:
    if not result.hits:
        return "There are no notes to search. Add some with `rejoinder notes add FOLDER`."
    verdict = "Your notes can answer this." if result.answerable else "No note is close enough."
    if result.notes_incomplete:
        verdict += " Some notes aren't indexed yet."
    hits = (f"{hit.score:.2f}  {hit.source}\n{hit.text}" for hit in result.hits)
    return "\n\n".join((verdict, *hits))
