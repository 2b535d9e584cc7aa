"""The accounts of each profile, and connections through them."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import regex
from filelock import FileLock

from rejoinder.errors import (
    InvalidInput,
    InvalidStatus,
    NearRateLimit,
    NotFound,
    PlatformError,
    PostGone,
    RateLimited,
    RejoinderError,
    SignedOut,
)
from rejoinder.schema import now
from rejoinder.settings import Configuration, is_loopback
from rejoinder.social.connection import MALFORMED, Connection, no_clear_answer
from rejoinder.store.posts import UNDER_WAY, Account, Opportunity
from rejoinder.store.tables import Tables
from rejoinder.text.input import accept
from rejoinder.text.spans import lazy_pattern

if TYPE_CHECKING:
    from rejoinder.social.mastodon import Api, SignIn

MAX_CHARACTERS = 500
REVOKE_SECONDS = 5
NO_APP = {"client_id": "", "client_secret": ""}  # a pasted token is the user's own to revoke
# A server's address, a profile's, or @name@server.
SERVER = lazy_pattern(
    r"(?P<scheme>https?://)?(?:@?[\w.-]+@)?(?P<host>[\w.-]+(?::\d{1,5})?)(?:[/?#].*)?", regex.I
)


class Accounts:
    """Connects and stores accounts. The SDKs take seconds to import, so each waits until needed."""

    def __init__(self, home: Path, tables: Tables, configuration: Configuration) -> None:
        self._home, self._tables, self._configuration = home, tables, configuration

    def all(self, profile_id: str) -> list[Account]:
        return self._tables.accounts.find(profile_id=profile_id)

    def find(self, profile_id: str, handle_or_id: str) -> Account:
        wanted, accounts = handle_or_id.strip().lstrip("@").lower(), self.all(profile_id)
        for account in accounts:
            if wanted in (account.id, account.handle.lower()):
                return account
        raise NotFound(f"No account is called {handle_or_id!r}.", "See `rejoinder accounts list`.")

    def of(self, account_id: str | None) -> Account | None:
        return self._tables.accounts.latest(id=account_id)

    def add_bluesky(self, profile_id: str, handle: str, password: str, server: str = "") -> Account:
        """Adding an account again replaces its secret."""
        from rejoinder.social import bluesky
        from rejoinder.social.bluesky import Xrpc, server_of

        name = bluesky.handle_in(accept(handle, "handle", limit=MAX_CHARACTERS))
        password = accept(password, "app password", limit=MAX_CHARACTERS).strip()
        settings = self._configuration.load()
        seconds = settings.platform_seconds
        if not server.strip():
            server = settings.bluesky_url
            if "@" not in name:
                server = server_of(bluesky.did_at(server, name, seconds), settings.plc_url, seconds)
        server = _address(server)
        with closing(Xrpc(server, seconds)) as xrpc:
            session = xrpc.log_in(name, password)
        identity = {"handle": session.handle, "user_uri": session.did, "user_id": session.did}
        secrets = {"password": password, "session": session.encode()}
        return self._store(profile_id, "bluesky", server, identity, secrets)

    def start_sign_in(self, profile_id: str, server: str, return_to: str) -> "SignIn":
        """On Mastodon. The user approves at its `url`, and is sent back to `return_to`."""
        from rejoinder.social.mastodon import SignIn, register

        with self._mastodon_at(server := _address(server)) as api:
            return SignIn(profile_id, server, return_to, register(api, return_to))

    def finish_sign_in(self, sign_in: "SignIn", answer: Mapping[str, str]) -> Account:
        from rejoinder.social.mastodon import redeem

        with self._mastodon_at(sign_in.server) as api:
            token = redeem(api, sign_in, answer)
        return self.add_mastodon(sign_in.profile_id, sign_in.server, token, sign_in.app)

    def add_mastodon(
        self, profile_id: str, server: str, token: str, app: dict[str, str] = NO_APP
    ) -> Account:
        from rejoinder.social.mastodon import check_scopes

        server, token = _address(server), accept(token, "token", limit=MAX_CHARACTERS).strip()
        if not regex.fullmatch(r"[!-~]+", token):
            raise InvalidInput("The token holds a character that no token has.", "Copy it again.")
        with self._mastodon_at(server, token) as api:
            check_scopes(api)
            identity = api.identity()
        if earlier := self.of(_account_id(profile_id, identity)):
            self._revoke(earlier, unless=token)
        return self._store(profile_id, "mastodon", server, identity, {"token": token} | app)

    def remove(self, account_id: str) -> None:
        """Its secrets go. Its posts and drafts stay."""
        with self._tables.transaction():
            account = self.of(account_id)
            if self._tables.deliveries.count(status=UNDER_WAY, account_id=account_id):
                raise InvalidStatus("A reply is being sent from this account.", "Let it finish.")
            self._tables.accounts.erase(id=account_id)
        if account:
            self._revoke(account)
        self._configuration.save_account_secrets(account_id, None)

    def record(self, account_id: str, **fields: object) -> None:
        with self._tables.transaction():
            if self.of(account_id):  # it may have been removed meanwhile
                self._tables.accounts.change(account_id, **fields)

    @contextmanager
    def connected(self, account_id: str | None) -> Iterator[Connection]:
        """A rate limit or a refused secret is remembered, so that the server is left in peace."""
        if not (account := self.of(account_id)):
            raise PlatformError("The account is not connected.", "Connect it on the Accounts page.")
        if account.signed_out:
            raise SignedOut(f"{account.title} is signed out.", "Connect it again.")
        if account.wait_until and account.wait_until > now():
            raise RateLimited(f"The rate limit of {account.server} is reached.", account.wait_until)
        try:
            with closing(self._connection(account)) as connection:
                yield connection
        except NearRateLimit as error:
            self.record(account.id, poll_after=error.until)
            raise
        except RateLimited as error:
            self.record(account.id, wait_until=error.until)
            raise
        except SignedOut as error:
            self.record(account.id, signed_out=True, error=str(error))
            raise
        except MALFORMED as error:
            raise no_clear_answer(account.server) from error

    def pictures(self, opportunity: Opportunity) -> list[str]:
        """As JPEG in base64; without those that can't be had."""
        if not (post := opportunity.post) or not post.pictures:
            return []
        from rejoinder.social.pictures import fetch

        try:
            with self.connected(opportunity.account_id) as connection:
                sites = connection.media_sites(post)
        except PlatformError:
            return []
        below = tuple(f".{site}" for site in sites)  # such as files.mastodon.social
        return fetch(
            post.pictures,
            lambda url: f".{urlsplit(url).netloc}".endswith(below),
            self._configuration.load().platform_seconds,
        )

    @contextmanager
    def _mastodon_at(self, server: str, token: str | None = None) -> Iterator["Api"]:
        from rejoinder.social.mastodon import Api

        with closing(Api(server, token, self._configuration.load().platform_seconds)) as api:
            try:
                yield api
            except (PostGone, *MALFORMED):
                raise InvalidInput(
                    f"{server} is not a Mastodon server.", "Give the address at which you log in."
                ) from None

    def _revoke(self, account: Account, unless: str = "") -> None:
        """A token that came by signing in. A server that is down keeps nobody connected."""
        with suppress(RejoinderError):
            secrets = self._configuration.account_secrets(account.id)
            if secrets.get("client_id") and secrets.get("token") != unless:
                from rejoinder.social.mastodon import Api, revoke

                with closing(Api(account.server, None, REVOKE_SECONDS)) as api:
                    revoke(api, secrets)

    def _connection(self, account: Account) -> Connection:
        configuration = self._configuration
        seconds = configuration.load().platform_seconds
        secrets = partial(configuration.account_secrets, account.id)
        if not secrets():  # as after an import
            raise SignedOut(f"No secret is saved for {account.title}.", "Connect it again.")
        if account.platform == "mastodon":
            from rejoinder.social.mastodon import Api, Mastodon

            return Mastodon(account, Api(account.server, secrets().get("token", ""), seconds))
        from rejoinder.social.bluesky import Bluesky, SignedIn, Xrpc

        xrpc, lock = (
            Xrpc(account.server, seconds),
            FileLock(self._home / f"login-{account.id}.lock"),
        )
        save = partial(configuration.save_account_secrets, account.id)
        return Bluesky(account, xrpc, SignedIn(xrpc, account.user_uri, secrets, save, lock))

    def _store(
        self,
        profile_id: str,
        platform: str,
        server: str,
        identity: dict[str, Any],
        secrets: dict[str, str],
    ) -> Account:
        account_id = _account_id(profile_id, identity)
        fields = identity | {"server": server, "error": "", "signed_out": False, "wait_until": None}
        self._configuration.save_account_secrets(account_id, secrets)
        with self._tables.transaction():
            if self.of(account_id):
                return self._tables.accounts.change(account_id, **fields)
            account = Account(id=account_id, profile_id=profile_id, platform=platform, **fields)
            return self._tables.accounts.add(account)


def _account_id(profile_id: str, identity: dict[str, Any]) -> str:
    return hashlib.sha256(f"{profile_id} {identity['user_uri']}".encode()).hexdigest()[:16]


def _address(typed: str) -> str:
    if not (match := SERVER.fullmatch(accept(typed, "server", limit=MAX_CHARACTERS).strip())):
        raise InvalidInput(
            "That is not a server's address.", "Type it like https://example.social."
        )
    address = f"{match['scheme'] or 'https://'}{match['host']}".lower()
    if address.startswith("http://") and not is_loopback(address):
        raise InvalidInput(f"{address} would get your secret unencrypted.", "Use https.")
    return address
