"""Checks a set-up, part by part. Only what can be made again is mended."""

from collections.abc import Callable
from contextlib import suppress

from rejoinder.desk import Desk
from rejoinder.errors import (
    BadConfiguration,
    ModelError,
    PlatformError,
    RejoinderError,
    StoreUnavailable,
)
from rejoinder.progress import Progress, unreported
from rejoinder.schema import Schema

NO_NOTES = "None yet. Add some with `rejoinder notes add FOLDER`."


class Finding(Schema):
    """The result of one check of the set-up."""

    name: str
    ok: bool
    detail: str


def examine(
    desk: Desk, profile_id: str, *, call_models: bool = False, progress: Progress = unreported
) -> list[Finding]:
    checks: dict[str, Callable[[], str]] = {
        "store": lambda: _store(desk),
        "settings": lambda: _settings(desk),
        "notes": lambda: _notes(desk, profile_id, progress),
        "accounts": lambda: _accounts(desk, profile_id),
        "models": desk.models.test if call_models else lambda: _models(desk),
    }
    findings = []
    for name, check in checks.items():
        try:
            findings.append(Finding(name=name, ok=True, detail=check()))
        except RejoinderError as error:
            findings.append(Finding(name=name, ok=False, detail=str(error)))
    return findings


def _store(desk: Desk) -> str:
    database = desk.database
    if damage := database.damage():
        raise StoreUnavailable(
            f"{database.path} is damaged: {damage[0]}.", "Restore it from a backup."
        )
    pruned = 0
    with suppress(BadConfiguration):  # the next check names it
        pruned = desk.deletion.old_traces()
    sound = f"{database.path} is sound, in format {database.format}."
    return sound + (f" Traces past their time, now deleted: {pruned:,}." if pruned else "")


def _settings(desk: Desk) -> str:
    desk.configuration.load()
    variables = desk.configuration.set_by_variable()
    return f"Valid. Set by variables: {', '.join(variables)}." if variables else "Valid."


def _notes(desk: Desk, profile_id: str, progress: Progress) -> str:
    mended, count = desk.notes.mend_index(progress), desk.notes.count(profile_id=profile_id)
    desk.deletion.leftovers()
    have = f"Notes indexed: {count:,}." if count else NO_NOTES
    return " ".join(filter(None, (mended, have, desk.notes.rebuild_offer)))


def _accounts(desk: Desk, profile_id: str) -> str:
    accounts = desk.accounts.all(profile_id)
    if failing := [f"{account.title}: {account.error}" for account in accounts if account.error]:
        raise PlatformError(" ".join(failing), "Then run `rejoinder inbox refresh`.")
    return ", ".join(account.title for account in accounts) or "None is connected."


def _models(desk: Desk) -> str:
    drafting, analysis = desk.models.drafting(), desk.models.analysis()
    uses_claude = any(model.name.startswith("claude-") for model in (drafting, analysis))
    if uses_claude and not desk.configuration.secret("anthropic_api_key"):
        raise ModelError(
            "Claude is chosen, but there is no key.", "Add one in Settings.", in_settings=True
        )
    roles = f"{drafting.name} drafts and {analysis.name} analyses."
    return " ".join((roles, *desk.models.missing(), "Add --test-models to call them."))
