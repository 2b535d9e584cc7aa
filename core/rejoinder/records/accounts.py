from datetime import datetime

from pydantic import Field

from rejoinder.shapes import Record, now


class Account(Record):
    """Its secrets are kept apart. Its id comes from whose it is, so it outlasts a reconnection."""

    profile_id: str
    platform: str
    server: str
    handle: str
    user_uri: str  # as in an Author
    user_id: str
    max_characters: int | None = None
    error: str = ""  # why the last poll failed
    signed_out: bool = False  # the server refused the secret, so it is not tried again
    wait_until: datetime | None = None  # the server's rate limit
    poll_after: datetime | None = None  # the same, while some requests are left for sending
    connected_at: datetime = Field(default_factory=now)
    polled_at: datetime | None = None
    read_until: dict[str, datetime] = Field(default_factory=dict)  # for each feed and search

    @property
    def title(self) -> str:
        return f"@{self.handle}"
