"""Getting a Mastodon token by OAuth, and checking what a token may do."""

import hashlib
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_urlsafe
from urllib.parse import urlencode

from rejoinder.errors import InvalidInput, NoClearAnswer, PlatformError, RateLimited
from rejoinder.platforms.connection import MALFORMED
from rejoinder.platforms.mastodon import Api

ASKED = "read write:statuses write:favourites"
NEEDED = (
    *("read:accounts", "read:notifications", "read:search", "read:statuses"),
    *("write:statuses", "write:favourites"),
)
SHOW_A_CODE = "urn:ietf:wg:oauth:2.0:oob"  # in place of an address to return to
AGAIN = "Start signing in again."


@dataclass(frozen=True)
class SignIn:
    """One that waits for the user's approval. It is kept in memory only."""

    profile_id: str
    server: str
    return_to: str
    app: dict[str, str] = field(repr=False)  # its client_id and client_secret
    state: str = field(default_factory=token_urlsafe, repr=False)
    verifier: str = field(default_factory=lambda: token_urlsafe(48), repr=False)

    @property
    def url(self) -> str:
        """Where the user approves. A server that has no PKCE ignores the challenge."""
        digest = hashlib.sha256(self.verifier.encode()).digest()
        query = {
            "response_type": "code",
            "client_id": self.app["client_id"],
            "redirect_uri": self.return_to,
            "scope": ASKED,
            "state": self.state,
            "code_challenge": urlsafe_b64encode(digest).decode().rstrip("="),
            "code_challenge_method": "S256",
        }
        return f"{self.server}/oauth/authorize?{urlencode(query)}"


def register(api: Api, return_to: str) -> dict[str, str]:
    fields = {"client_name": "Rejoinder", "redirect_uris": return_to, "scopes": ASKED}
    made = api.request("POST", "/api/v1/apps", fields)
    return {name: str(made[name]) for name in ("client_id", "client_secret")}


def redeem(api: Api, sign_in: SignIn, answer: Mapping[str, str]) -> str:
    """The token, for the query that the browser came back with."""
    if not (code := answer.get("code", "").strip()):
        raise InvalidInput(f"The sign-in at {sign_in.server} was not approved.", AGAIN)
    fields = sign_in.app | {
        "grant_type": "authorization_code",
        "code": code,
        "redirect_uri": sign_in.return_to,
        "code_verifier": sign_in.verifier,
    }
    try:
        return str(api.request("POST", "/oauth/token", fields)["access_token"])
    except (NoClearAnswer, RateLimited):
        raise
    except PlatformError:
        raise InvalidInput(
            f"{sign_in.server} doesn't accept the code, which may have expired.", AGAIN
        ) from None


def revoke(api: Api, secrets: dict[str, str]) -> None:
    api.request("POST", "/oauth/revoke", secrets, parse=False)


def check_scopes(api: Api) -> None:
    scopes = None
    with suppress(PlatformError, *MALFORMED):
        scopes = api("app_verify_credentials")["scopes"]
    if not scopes:  # servers list them from Mastodon 4.3; an older one can only be tried
        api("notifications", limit=1)
    elif missing := [s for s in NEEDED if not {s, s.partition(":")[0]} & set(scopes)]:
        raise InvalidInput(
            f"The token lacks these scopes: {', '.join(missing)}.",
            "Sign in instead, or make a token with the scopes read and write.",
        )
