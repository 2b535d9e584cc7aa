"""Exactly what would be sent, for a person to say yes to."""

from rejoinder.errors import InvalidInput
from rejoinder.platforms import framed, mentioned_in
from rejoinder.platforms.facets import as_posted
from rejoinder.records.accounts import Account
from rejoinder.records.deliveries import Outgoing
from rejoinder.records.drafts import Draft
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.posts import PRIVATE, VISIBILITIES, Post, Visibility
from rejoinder.records.profiles import Profile
from rejoinder.shapes import Shape
from rejoinder.text.language import LANGUAGE_CODE, language_code

AUDIENCES: dict[Visibility, str] = {
    "public": "Everyone",
    "unlisted": "Everyone, but in no public timeline",
    "private": "Your followers, and those you mention",
    "direct": "Only those you mention",
}


class Choices(Shape):
    """None keeps the earlier choice, or else takes what suits the reply and its post."""

    language: str | None = None
    visibility: Visibility | None = None


class Approval(Shape):
    """It holds only while nothing that it shows has changed."""

    draft_id: str
    reply: str
    outgoing: Outgoing
    shown: str  # the text as readers will see it
    account_id: str
    account: str
    replying_to: str
    visibilities: list[Visibility]  # that may be chosen
    flags: list[str]  # what to know first, such as violations that don't block

    def audience(self, visibility: Visibility) -> str:
        where = " (on your server only)" if self.outgoing.local_only else ""
        return AUDIENCES[visibility] + where

    @property
    def terms(self) -> dict[str, str]:
        outgoing = self.outgoing
        return {
            "From": self.account,
            "In reply to": self.replying_to,
            "Audience": self.audience(outgoing.visibility),
            "Language": outgoing.language,
        } | ({"Content warning": outgoing.warning} if outgoing.warning else {})


def approval_of(
    draft: Draft,
    opportunity: Opportunity,
    post: Post,
    profile: Profile,
    account: Account,
    choices: Choices,
) -> Approval:
    on_bluesky = account.platform == "bluesky"
    allowed = (
        VISIBILITIES[:1] if on_bluesky else VISIBILITIES[VISIBILITIES.index(post.visibility) :]
    )
    usual = opportunity.visibility if opportunity.visibility in allowed else allowed[0]
    if (visibility := choices.visibility or usual) not in allowed:
        raise InvalidInput(
            f"A reply to this post can't be {visibility}.", f"Choose {' or '.join(allowed)}."
        )
    language = draft.language if choices.language is None else choices.language.strip()
    language = language or language_code(draft.text, post.language)
    primary, dash, region = language.partition("-")
    language = primary.lower() + (dash + region if on_bluesky else "")
    if not LANGUAGE_CODE.fullmatch(language):
        raise InvalidInput(f"{language!r} is not a language code.", "Use one like en or de.")
    text = framed(draft.text.strip(), opportunity, profile)
    flags = [violation.message for violation in draft.metadata.violations]
    if post.vets_replies:
        flags.insert(0, "The post's author must accept this reply before others see it.")
    others = mentioned_in(text, post) - {
        *map(post.short_handle, (post.author.handle, account.handle))
    }
    if visibility in PRIVATE and others:
        flags.insert(0, f"This private reply also reaches {', '.join(sorted(others))}.")
    return Approval(
        draft_id=draft.id,
        reply=draft.text,
        outgoing=Outgoing(
            text=text,
            language=language,
            visibility=visibility,
            warning=post.warning,
            local_only=post.local_only,
        ),
        shown=as_posted(text) if on_bluesky else text,
        account_id=account.id,
        account=account.title,
        replying_to=f"@{post.author.handle}",
        visibilities=list(allowed),
        flags=flags,
    )
