"""Keeps a site's pages as notes: which to fetch, when, and which have gone."""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import regex

from rejoinder.errors import InvalidInput
from rejoinder.files import lock_when_free
from rejoinder.notes.exclusions import Lines
from rejoinder.notes.formats import READER
from rejoinder.notes.records import (
    NoteTables,
    Page,
    Read,
    Skipped,
    Source,
    SyncReport,
    Unreadable,
)
from rejoinder.notes.sync import as_note
from rejoinder.notes.web import (
    MAX_BYTES,
    MAX_SITEMAP_BYTES,
    Busy,
    Client,
    Down,
    Gone,
    absolute,
    content_of,
    site_of,
)
from rejoinder.progress import Progress, unreported
from rejoinder.schema import now

MAX_PAGES = 5000
MAX_SITEMAPS = 50
REFRESH, RETRY = timedelta(days=1), timedelta(hours=1)
STORED_AT_ONCE = 20
FAILURES_IN_A_ROW = 5
PROBLEMS_KEPT = 100
INDEX_FILE = regex.compile(r"(?<=/)index\.html?\Z")
# Files of other kinds, and the pages that Sphinx and blogs make out of other pages.
NO_PAGE = regex.compile(
    r"""\.(?:png|jpe?g|gif|svg|webp|avif|ico|css|js|json|xml|rss|atom|zip|t?gz|bz2|xz|whl|exe|dmg
      |mp[34]|mov|webm|woff2?|ttf|epub|inv)\Z
    | /(?:_sources|_static|_modules|_images|_downloads|wp-admin|cdn-cgi)/
    | /(?:genindex|py-modindex|search|404|print)\.html\Z | /page/\d+/?\Z""",
    regex.VERBOSE | regex.IGNORECASE,
)

Store = Callable[[list[Read], Progress], int]  # says how many were new or changed


class Sites:
    """Fetches the sites among a profile's sources."""

    def __init__(self, home: Path, tables: NoteTables, store: Store) -> None:
        self._lock, self._tables, self._store = home / "fetching.lock", tables, store

    def due(self, profile_id: str) -> list[Source]:
        return [site for site in self._all(profile_id) if not site.due_at or site.due_at <= now()]

    def make_due(self, profile_id: str) -> None:
        with self._tables.transaction():
            for site in self._all(profile_id):
                self._tables.sources.change(site.id, due_at=None)

    def refresh(self, profile_id: str, progress: Progress = unreported) -> SyncReport:
        """Those that are due. A new one that gives no note is an error, and is not kept."""
        report, refusals = SyncReport(indexed=0, removed=0, skipped=[]), []
        if not self.due(profile_id):
            return report
        with lock_when_free(self._lock, lambda: progress("Waiting for another site")):
            for site in self.due(profile_id):
                with closing(Client(site.path, progress)) as client:
                    report += (done := Crawl(site, self._tables, client, self._store).run(progress))
                if not (site.synced_at or self._tables.notes.count(source_id=site.id)):
                    with self._tables.transaction():
                        self._tables.pages.remove(source_id=site.id)
                        self._tables.sources.remove(id=site.id)
                    reason = done.skipped[0].reason if done.skipped else "It has no new page."
                    refusals.append(f"{site.path} was not added. {reason}")
        if refusals:
            raise InvalidInput(" ".join(refusals), "Check the address in a browser.")
        return report

    def _all(self, profile_id: str) -> list[Source]:
        return self._tables.sources.find(profile_id=profile_id, kind="site", removed=False)


class Crawl:
    """One pass over a site. What an interrupted pass has seen is not asked for again."""

    def __init__(self, site: Source, tables: NoteTables, client: Client, store: Store) -> None:
        self._site, self._tables, self._client, self._store = site, tables, client, store
        self._began = site.begun_at if site.begun_at and now() - site.begun_at < REFRESH else now()
        self._known = {page.url: page for page in tables.pages.find(source_id=site.id)}
        self._home, self._section, self._lines = site.path, _path(site.path), Lines(site)
        self._queue, self._queued = deque[str](), set[str]()
        self._pages: list[Page] = []  # with their notes, until they are stored
        self._read: list[Read] = []
        self._gone, self._alive = set[str](), set[str]()
        self._had = [note.path for note in tables.notes.find(source_id=site.id)]
        self._problems: dict[str, str] = {}
        self._indexed = self._failures = 0

    def run(self, progress: Progress) -> SyncReport:
        self._change(begun_at=self._began)
        try:
            self._walk(progress)
            ending = {"begun_at": None, "due_at": now() + REFRESH}
        except Down as reason:
            kept = " Pages read earlier are kept." if self._site.synced_at else ""
            self._problems = {self._site.path: f"{reason}{kept}"} | self._problems
            ending = {"due_at": now() + RETRY}
        self._save(progress)
        gone = self._gone.intersection(self._had)
        if len(gone) > 1 and len(self._alive) < 2 and self._alive.isdisjoint(self._had):
            gone = self._alive  # a broken server denies every page, or shows one in their place
            self._problems.setdefault(
                self._site.path, "It seems to be down, so its notes are kept."
            )
            ending["due_at"] = now() + RETRY
        gone |= set(filter(self._is_excluded, self._had))
        skipped = [Skipped(source=url, reason=why) for url, why in self._problems.items()]
        with self._tables.transaction():
            notes = (self._tables.notes.ids(**self._note_at(url)) for url in gone)
            if removed := sum(self._tables.remove_note(each) for ids in notes for each in ids):
                self._tables.database.scrub()
            signature = now().isoformat() if removed or self._indexed else self._site.signature
            self._change(
                skipped=skipped[:PROBLEMS_KEPT], signature=signature, synced_at=now(), **ending
            )
        return SyncReport(indexed=self._indexed, removed=removed, skipped=skipped)

    def _walk(self, progress: Progress) -> None:
        progress(f"Reading {site_of(self._home)}")
        self._client.robots(self._home)
        start = self._visit(self._home)
        if start and start.moved_to:
            start = self._follow_move(start.moved_to)
        self._queued.add(_key(self._home))
        follows_links = False
        if start and start.kind in ("feed", "list"):
            self._enqueue(filter(self._is_on_the_site, start.listed))
        elif len(listed := self._by_sitemap(start)) > MAX_PAGES:
            self._read, self._pages = [], []
            raise Down(f"It has over {MAX_PAGES:,} pages. Give the address of one section.")
        else:
            # Some sitemaps name only the front page of each version of the docs.
            home = _path(self._home)
            if follows_links := not any(_path(url).startswith(f"{home}/") for url in listed):
                self._section = home if listed else self._section
            self._enqueue(filter(self._is_in_section, listed))
            self._enqueue(
                filter(self._is_in_section, start.listed if start and follows_links else ())
            )
        self._enqueue(filter(self._is_on_the_site, self._had))
        while self._queue and self._tables.sources.count(id=self._site.id, removed=False):
            done, total = len(self._queued) - len(self._queue), len(self._queued)
            progress(f"Reading {site_of(self._home)}: {done:,} of {total:,} pages", done / total)
            if page := self._visit(self._queue.popleft(), follows_links=follows_links):
                self._enqueue(filter(self._is_in_section, (page.moved_to, *page.listed)))
            if len(self._pages) >= STORED_AT_ONCE:
                self._save(progress)

    def _follow_move(self, home: str) -> Page | None:
        """A section may move. But a page that is retired often leads to the whole site."""
        if self._section.startswith(f"{_path(home)}/"):
            self._problems[self._home] = f"It redirects to {home}. Add that if you want it all."
            return None
        self._home = home
        if not f"{_path(home)}/".startswith(f"{self._section}/"):
            self._section = _path(home)
        return self._visit(home)

    def _by_sitemap(self, start: Page | None) -> list[str]:
        if start and start.kind != "page":
            waiting, self._home = [start.url], urljoin(self._home, ".")
            self._section = _path(self._home)
        else:
            beside = (f"{self._section}/sitemap.xml", "/sitemap.xml")
            named = (*self._client.robots(self._home).sitemaps, *beside)
            waiting = [absolute(self._home, each) for each in named]
        seen, listed = set[str](), dict[str, None]()
        while waiting and len(seen) < MAX_SITEMAPS and len(listed) <= MAX_PAGES:
            if (url := waiting.pop(0)) in seen or site_of(url) != site_of(self._home):
                continue
            seen.add(url)
            sitemap = start if start and start.url == url else self._visit(url, is_sitemap=True)
            if sitemap and sitemap.kind == "sitemap":
                listed |= dict.fromkeys(filter(self._is_in_section, sitemap.listed))
            elif sitemap:
                waiting += sitemap.listed if sitemap.kind == "sitemaps" else [sitemap.moved_to]
        return list(listed)

    def _visit(
        self, url: str, *, is_sitemap: bool = False, follows_links: bool = True
    ) -> Page | None:
        known = self._known.get(url)
        if known and known.noted and not self._tables.notes.count(**self._note_at(url)):
            known = None
        try:
            if url != self._home and self._is_excluded(url) and not is_sitemap:
                return None
            if not (known and known.checked_at >= self._began):
                known = self._fetch(url, known, is_sitemap, follows_links)
                self._pages.append(known)
        except Unreadable as reason:
            self._failures = self._failures + 1 if isinstance(reason, Down) else 0
            if isinstance(reason, Busy) or self._failures >= FAILURES_IN_A_ROW:
                raise
            if not is_sitemap:  # most are only guessed at
                self._problems[url] = str(reason)
                self._gone |= {url} if isinstance(reason, Gone) else set()
            return None
        self._failures = 0
        if not is_sitemap:
            (self._alive if known.noted else self._gone).add(url)
            self._problems |= {url: known.problem} if known.problem else {}
        return known

    def _fetch(self, url: str, known: Page | None, is_sitemap: bool, follows_links: bool) -> Page:
        known = known if known and known.reader == READER else None
        response = self._client.get(url, known, MAX_SITEMAP_BYTES if is_sitemap else MAX_BYTES)
        site = self._site
        page = Page(
            profile_id=site.profile_id,
            source_id=site.id,
            url=url,
            reader=READER,
            etag=response.headers.get("etag", ""),
            modified=response.headers.get("last-modified", ""),
        )
        if url == site.path != response.url or _key(response.url) != _key(url):
            unchanged = known if known and known.moved_to and response.body is None else page
            return unchanged.model_copy(update={"moved_to": response.url, "checked_at": now()})
        if known and known.moved_to and response.body is None:  # it has moved back
            return self._fetch(url, None, is_sitemap, follows_links)
        if known and response.body is None:
            return known.model_copy(update={"checked_at": now()})
        content = content_of(response)
        if is_sitemap and content.kind == "page":  # what a site shows for a missing page
            return page
        for address, reading in content.notes.items():
            address = url if address == response.url else address
            saved = response.saved or now().date()
            self._read.append(as_note(site, address, reading, saved, url=address))
        listed = [each for each in dict.fromkeys(content.listed) if self._is_on_the_site(each)]
        if content.kind == "page":
            # Each page repeats the menu, so only the first to name an address keeps it.
            earlier = known.listed if known else ()
            new = (each for each in listed if _key(each) not in self._queued or each in earlier)
            listed = [each for each in new if follows_links and "?" not in each]
        fields = {
            "kind": content.kind,
            "listed": listed if content.kind != "sitemaps" else content.listed,
            "noted": response.url in content.notes,
            "problem": content.problem,
        }
        return page.model_copy(update=fields)

    def _save(self, progress: Progress) -> None:
        read, pages, self._read, self._pages = self._read, self._pages, [], []
        self._indexed += self._store(read, progress)
        with self._tables.transaction():
            for page in pages if self._change() else ():
                self._tables.pages.remove(source_id=page.source_id, url=page.url)
                self._tables.pages.add(page)

    def _enqueue(self, urls: Iterable[str]) -> None:
        for url in urls:
            if len(self._queued) >= MAX_PAGES and _key(url) not in self._queued:
                reason = f"Only its first {MAX_PAGES:,} pages are read. Add it by sections."
                self._problems[self._site.path] = reason
            elif _key(url) not in self._queued:
                self._queued.add(_key(url))
                self._queue.append(url)

    def _change(self, **fields: object) -> bool:
        """False if the site has been removed meanwhile."""
        with self._tables.transaction():
            if present := self._tables.sources.count(id=self._site.id, removed=False):
                self._tables.sources.change(self._site.id, **fields)
        return bool(present)

    def _note_at(self, url: str) -> dict[str, str]:
        return {"profile_id": self._site.profile_id, "path": url, "source_id": self._site.id}

    def _is_excluded(self, url: str) -> bool:
        name = unquote(_path(url).removeprefix(self._section).lstrip("/"))
        return bool(name) and (self._lines.cover(name) or self._lines.cover(f"{name}/"))

    def _is_on_the_site(self, url: str) -> bool:
        return site_of(url) == site_of(self._home) and not NO_PAGE.search(urlsplit(url).path)

    def _is_in_section(self, url: str) -> bool:
        # With a query, as in /?p=42, an address is one page and has nothing under it.
        inside = f"{_path(url)}/".startswith(f"{self._section}/") and "?" not in self._site.path
        return inside and self._is_on_the_site(url)


def _path(url: str) -> str:
    return INDEX_FILE.sub("", urlsplit(url).path).rstrip("/")


def _key(url: str) -> str:
    """The same for each spelling of one page's address."""
    return f"{_path(url)}?{urlsplit(url).query}"
