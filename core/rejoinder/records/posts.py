"""A post as a platform has it. All of its text is a stranger's."""

from datetime import datetime
from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from rejoinder.shapes import Shape
from rejoinder.text.limits import MAX_CHARACTERS

Visibility = Literal["public", "unlisted", "private", "direct"]
VISIBILITIES: tuple[Visibility, ...] = get_args(Visibility)  # the widest first
PRIVATE = ("private", "direct")

# A post can't be turned away as typed text can, so it is cut and mended instead.
Foreign = Annotated[
    str, AfterValidator(lambda text: text[:MAX_CHARACTERS].encode(errors="replace").decode())
]
WebLink = Annotated[
    Foreign, AfterValidator(lambda url: url if url.startswith(("https://", "http://")) else "")
]


class Author(Shape):
    uri: str  # the same from any server, and after a change of handle
    handle: Foreign
    name: Foreign = ""
    bio: Foreign = ""


class Post(Shape):
    uri: str
    id: str  # what the account's server knows it by
    url: WebLink = ""
    author: Author
    text: Foreign
    posted_at: datetime
    parent_id: str = ""
    alt_texts: list[Foreign] = Field(default_factory=list)
    pictures: list[WebLink] = Field(default_factory=list)  # their addresses on the platform
    quoted: Foreign = ""
    link_title: Foreign = ""
    warning: Foreign = ""  # Mastodon's content warning
    language: str = ""
    visibility: Visibility = "public"
    local_only: bool = False  # it doesn't leave its server
    home: str = ""  # the domain of the Mastodon account that read it
    reach: int = 0  # likes, reposts and replies
    muted: bool = False  # or its author is, or a block stands between
    followed: bool = False  # the user follows its author
    takes_replies: bool = True
    vets_replies: bool = False  # a reply shows only once its author accepts it
    cid: str = ""  # Bluesky's hash of it
    root: dict[str, str] | None = None  # Bluesky's reference to the thread's first post

    @property
    def private(self) -> bool:
        return self.visibility in PRIVATE or self.local_only

    def short_handle(self, handle: str) -> str:
        """One spelling for each account: on the user's own server, @bob@home is @bob."""
        name, _, server = handle.lower().lstrip("@").partition("@")
        local_author = "@" not in self.author.handle and urlsplit(self.author.uri).netloc
        return f"@{name}" if server in ("", self.home, local_author) else f"@{name}@{server}"

    @property
    def picture_count(self) -> int:
        return max(len(self.pictures), len(self.alt_texts))

    @property
    def attachments(self) -> list[tuple[str, str]]:
        """What it shows beside its text, each with a label of ours."""
        labelled = [
            ("Content warning", self.warning),
            *(("Image", text) for text in self.alt_texts),
            ("Quoted post", self.quoted),
            ("Link", self.link_title),
        ]
        return [(label, text) for label, text in labelled if text.strip()]


class Turn(Shape):
    """An earlier post of the thread."""

    handle: str
    text: str
    own: bool  # the user wrote it
    private: bool = False
