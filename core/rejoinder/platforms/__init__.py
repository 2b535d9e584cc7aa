"""Where a reply goes: each platform's limit, its way of counting, and its tone."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from rejoinder.errors import InvalidInput
from rejoinder.platforms import counting
from rejoinder.records.drafts import Constraints
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.posts import Post
from rejoinder.records.profiles import Profile
from rejoinder.records.rules import DEFAULT_RULES, Rulebook
from rejoinder.text.spans import HANDLE, graphemes

DEFAULT_PLATFORM = "bluesky"


@dataclass(frozen=True)
class Platform:
    name: str
    title: str
    limit: int
    count: Callable[[str], int]
    tone_hint: str
    supports_formatting: bool = False
    byte_limit: int | None = None
    as_sent: Callable[[str], str] = str

    @property
    def constraints(self) -> Constraints:
        return Constraints(
            max_length=self.limit,
            tone_hint=self.tone_hint,
            supports_formatting=self.supports_formatting,
        )

    def excess(self, text: str) -> str | None:
        """In words, how the text is too long; None if it fits."""
        if (length := self.count(text)) > self.limit:
            return f"{length:,} characters is over {self.title}'s limit of {self.limit:,}."
        if self.byte_limit and (size := len(self.as_sent(text).encode())) > self.byte_limit:
            return f"{size:,} bytes is over {self.title}'s {self.byte_limit:,}-byte limit."
        return None


PLATFORMS = {
    platform.name: platform
    for platform in (
        Platform(
            "bluesky",
            "Bluesky",
            300,
            counting.bluesky,
            "conversational",
            byte_limit=3000,
            as_sent=counting.with_short_links,
        ),
        Platform("mastodon", "Mastodon", 500, counting.mastodon, "friendly and plain"),
        Platform("x", "X", 280, counting.x, "crisp"),
        Platform("linkedin", "LinkedIn", 1250, len, "collegial"),
        Platform("reddit", "Reddit", 10_000, len, "informal and specific", True),
    )
}


def platform_named(name: str, rules: Rulebook = DEFAULT_RULES) -> Platform:
    """As a profile's rules have it: its Mastodon server's limit, and its own tone hint."""
    try:
        platform = PLATFORMS[name.strip().lower()]
    except KeyError:
        raise InvalidInput(
            f"There is no platform called {name!r}.", f"Choose one of {', '.join(PLATFORMS)}."
        ) from None
    return replace(
        platform,
        limit=rules.mastodon_limit if platform.name == "mastodon" else platform.limit,
        tone_hint=rules.tone_hints.get(platform.name, platform.tone_hint),
    )


def platform_for(opportunity: Opportunity, profile: Profile) -> Platform:
    """For one post. Its count includes all that will be sent around the reply."""
    platform, post = platform_named(opportunity.platform, profile.rules), opportunity.post
    warning = len(graphemes(post.warning)) if post and platform.name == "mastodon" else 0
    return replace(
        platform,
        limit=opportunity.max_characters or platform.limit,
        count=lambda reply: warning + platform.count(framed(reply, opportunity, profile)),
        as_sent=lambda reply: platform.as_sent(framed(reply, opportunity, profile)),
    )


def framed(reply: str, opportunity: Opportunity, profile: Profile) -> str:
    """On Mastodon, only a mention tells the author, or lets them read a private reply."""
    post = opportunity.post if opportunity.account_id else None
    if post and opportunity.platform == "mastodon":
        author = post.author.handle
        if post.short_handle(author) not in mentioned_in(reply, post):
            reply = f"@{author} {reply}"
    return reply + disclosure(opportunity, profile)


def mentioned_in(reply: str, post: Post) -> set[str]:
    return {post.short_handle(match[0]) for match in HANDLE.finditer(reply)}


def disclosure(opportunity: Opportunity, profile: Profile) -> str:
    wanted = profile.disclose if opportunity.disclose is None else opportunity.disclose
    return f"\n\n{profile.disclosure}" if wanted else ""
