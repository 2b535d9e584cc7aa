"""Fetches one address of a site that the user named, and reads what it holds."""

import time
import warnings
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from email.utils import parsedate_to_datetime
from io import BytesIO
from pathlib import PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import httpx2
import regex

from rejoinder.files import decode
from rejoinder.llm.backend import trusted
from rejoinder.notes.documents import without_hidden
from rejoinder.notes.formats import Reading, first_date, read_bytes
from rejoinder.notes.records import Page, PageKind, Unreadable
from rejoinder.progress import Progress
from rejoinder.settings import is_loopback
from rejoinder.text.markdown import skeleton

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, Tag
    from protego import Protego

AGENT = "Rejoinder"
MAX_BYTES = 5 * 2**20
MAX_SITEMAP_BYTES = 50 * 2**20  # the protocol's own limit
SECONDS = 30
PAUSE, LONGEST_PAUSE = 0.25, 60  # seconds between requests
REDIRECTS = 5
SUFFIX_OF = {"text/markdown": ".md", "text/plain": ".md", "application/pdf": ".pdf"}
OPENING = regex.compile(rb"(?i)<(?:\w+:)?(urlset|sitemapindex|rss|feed|rdf|html|!doctype html)\b")
FURNITURE = """nav, footer, button, [role=navigation], [role=search], [aria-hidden=true], noscript,
    .headerlink, .hash-link, .viewcode-link, .linenos, .lineno, .comments, #comments,
    .toctree-wrapper"""
FOLDED = "body, [role=tabpanel], [role=region], [hidden=until-found]"  # which a reader can open
NOT_INDEXED = regex.compile(r"(?i)\b(?:noindex|none)\b(?<!:\s*none)")
HEADINGS = "h1, h2, h3, h4, h5, h6"
DATED = 'meta[property$="modified_time"], meta[property$="published_time"]'
FEW_WORDS = 20


class Gone(Unreadable):
    """The site answered, and has no page there for us."""


class Down(Unreadable):
    """The site gave no answer, or asked to be left alone."""


class Busy(Down):
    """The site asked for fewer requests."""


@dataclass(frozen=True)
class Content:
    """What an address holds: notes by their addresses, and addresses to go on to."""

    kind: PageKind = "page"
    notes: dict[str, Reading] = field(default_factory=dict)
    listed: list[str] = field(default_factory=list)
    problem: str = ""  # why it is no note


@dataclass(frozen=True)
class Response:
    """The answer for an address, after any redirects."""

    url: str
    headers: httpx2.Headers
    body: bytes | None  # None if it hasn't changed

    @property
    def saved(self) -> date | None:
        with suppress(ValueError):
            return parsedate_to_datetime(self.headers.get("last-modified", "")).date()
        return None


def absolute(base: str, link: str) -> str:
    """In one spelling, without its fragment. Empty if it is no web address."""
    with suppress(ValueError, httpx2.InvalidURL):
        url = httpx2.URL(urldefrag(urljoin(base, link.strip())).url)
        if url.scheme in ("http", "https") and url.host and not url.userinfo:
            return str(url.copy_with(raw_path=url.raw_path))
    return ""


def site_of(url: str) -> str:
    """The host with any unusual port. A name and its www twin are one site."""
    return urlsplit(url).netloc.removeprefix("www.")


class Client:
    """Makes one request at a time to one site, as its robots.txt allows."""

    def __init__(self, start: str, progress: Progress) -> None:
        self._site, self._progress = site_of(start), progress
        self._pause = 0 if (local := is_loopback(start)) else PAUSE
        self._robots: dict[str, Protego] = {}
        self._asked_at = -LONGEST_PAUSE - 1.0
        self._http = httpx2.Client(
            headers={"User-Agent": AGENT}, timeout=SECONDS, verify=trusted(), trust_env=not local
        )

    def close(self) -> None:
        self._http.close()

    def get(self, url: str, known: Page | None = None, limit: int = MAX_BYTES) -> Response:
        headers = (
            {"If-None-Match": known.etag, "If-Modified-Since": known.modified} if known else {}
        )
        return self._follow(url, {k: v for k, v in headers.items() if v and v.isascii()}, limit)

    def robots(self, url: str) -> "Protego":
        from protego import Protego

        if (address := urljoin(url, "/robots.txt")) not in self._robots:
            try:
                rules = self._follow(address, {}, MAX_BYTES, polite=False).body or b""
            except Down:  # what it would forbid is unknown
                raise
            except Unreadable:
                rules = b""
            self._robots[address] = Protego.parse(rules.decode("utf-8-sig", "replace"))
            self._pause = max(self._pause, self._robots[address].crawl_delay(AGENT) or 0)
        return self._robots[address]

    def _follow(
        self, url: str, headers: dict[str, str], limit: int, *, polite: bool = True
    ) -> Response:
        for _ in range(REDIRECTS + 1):
            if polite and not self.robots(url).can_fetch(url, AGENT):
                raise Gone("The site's robots.txt forbids reading it.")
            response = self._request(url, headers, limit)
            if isinstance(response, Response):
                return response
            if site_of(url := absolute(url, response)) != self._site:
                where = f"to another site. Add {url} if you want it" if url else "nowhere"
                raise Gone(f"It redirects {where}.")
        raise Unreadable("It redirects without end.")

    def _request(self, url: str, headers: dict[str, str], limit: int) -> Response | str:
        """Or the address that it redirects to."""
        while time.monotonic() < self._asked_at + min(self._pause, LONGEST_PAUSE):
            self._progress("")
            time.sleep(PAUSE / 2)
        try:
            with self._http.stream("GET", url, headers=headers) as response:
                if response.has_redirect_location:
                    return response.headers["location"]
                if response.status_code == 304:
                    return Response(url, response.headers, None)
                _check(response.status_code)
                return Response(url, response.headers, _limited(response.iter_bytes(), limit))
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise Down(f"It can't be reached ({type(error).__name__}).") from None
        finally:
            self._asked_at = time.monotonic()


def _check(status: int) -> None:
    if status in (404, 410):
        raise Gone(f"There is no page there (HTTP {status}).")
    if status == 429:
        raise Busy("The site asks for fewer requests (HTTP 429).")
    if status >= 500:
        raise Down(f"The site answers with an error (HTTP {status}).")
    if status != 200:
        raise Unreadable(f"The site refuses it (HTTP {status}). It may need a login.")


def _limited(chunks: Iterable[bytes], limit: int) -> bytes:
    body, deadline = BytesIO(), time.monotonic() + 4 * SECONDS
    for chunk in chunks:
        if body.write(chunk) and body.tell() > limit:
            raise Unreadable(f"It is over the limit of {limit // 2**20} MB.")
        if time.monotonic() > deadline:
            raise Down("It takes too long to arrive.")
    return body.getvalue()


def content_of(response: Response) -> Content:
    url, body = response.url, response.body or b""
    media = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    name = PurePosixPath(unquote(urlsplit(url).path))
    try:
        if body.startswith(b"\x1f\x8b"):  # a sitemap.xml.gz
            body = zlib.decompressobj(wbits=31).decompress(body, MAX_SITEMAP_BYTES)
        head = body[:2000].replace(b"\0", b"")  # UTF-16's
        root = (found[1].lower() if (found := OPENING.search(head)) else b"").decode()
        if name.suffix not in (".md", ".txt"):
            if root in ("urlset", "sitemapindex"):
                return _sitemap(url, body, root)
            if root in ("rss", "feed", "rdf"):
                return _feed(url, body)
        if NOT_INDEXED.search(response.headers.get("x-robots-tag", "")):
            return Content(problem="It asks not to be indexed.")
        if "html" in media:
            return _page(url, _decoded(response))
        if not (suffix := ".md" if name.suffix == ".md" else SUFFIX_OF.get(media)):
            return Content(problem=f"It is {media or 'a file'}, not a page.")
        if name.name.lower() == "llms.txt":
            return Content(
                "list", listed=[absolute(url, each) for each in skeleton(decode(body)).targets]
            )
        if name.name.lower() == "sitemap.txt":
            return Content("sitemap", listed=[absolute(url, line) for line in decode(body).split()])
        reading = read_bytes(name.stem, suffix, body)
        plain = [replace(each, anchor="") for each in reading.passages]  # a raw file has none
        return Content(notes={url: replace(reading, passages=plain)})
    except Unreadable as reason:
        return Content(problem=str(reason))
    except (ValueError, OverflowError, zlib.error):
        return Content(problem="It is damaged, or is not text.")


def _decoded(response: Response) -> str:
    """As its server says, unless it is UTF-8: many servers say Latin-1 of everything."""
    body = response.body or b""
    said = httpx2.Response(200, headers={"content-type": response.headers["content-type"]})
    for encoding in filter(None, ("utf-8-sig", said.charset_encoding)):
        with suppress(UnicodeError, LookupError):
            return body.decode("cp1252" if encoding == "iso-8859-1" else encoding)
    return decode(body)


def _sitemap(url: str, body: bytes, root: str) -> Content:
    from lxml import etree

    tree = etree.fromstring(body.strip(), etree.XMLParser(resolve_entities=False, recover=True))
    places = tree.iterfind("*/{*}loc") if tree is not None else ()
    listed = [absolute(url, place.text or "") for place in places]
    return Content("sitemap" if root == "urlset" else "sitemaps", listed=listed)


def _feed(url: str, body: bytes) -> Content:
    """An entry is read from its page. One on another site is read as the feed gives it."""
    import feedparser

    content = Content("feed")
    body = regex.sub(rb"(?i)&#(?:5[5-7]\d{3}|xd[89a-f]\w\w|\d{8,});", b"", body)  # half an emoji
    for entry in feedparser.parse(BytesIO(body)).entries:  # a string, it would take for an address
        if not (link := entry.get("link") and absolute(url, entry.link)):
            continue
        if site_of(link) == site_of(url):
            content.listed.append(link)
            continue
        text = entry.content[0].value if entry.get("content") else entry.get("summary", "")
        day = dict(entry).get("updated_parsed") or entry.get("published_parsed")
        with suppress(Unreadable):
            page = f"<title>{entry.get('title', '')}</title>{text}"
            reading = read_bytes("", ".html", page.encode("utf-8-sig", "replace"))
            content.notes[link] = replace(
                reading, dated=date(*day[:3]) if day and day[0] > 0 else None
            )
    return content


def _page(url: str, html: str) -> Content:
    from bs4 import BeautifulSoup

    page = BeautifulSoup(BytesIO(html.encode()), "lxml", from_encoding="utf-8")
    base = absolute(url, _attribute(page, "base[href]", "href")) or url
    listed = [absolute(base, str(link["href"])) for link in page.select("a[href]")]
    refresh = _attribute(page, 'meta[http-equiv="refresh" i]:not(noscript *)', "content")
    if moved := regex.match(r"(?i)\s*\d\W+url\W*?=[ '\"]*([^'\"]+)", refresh):
        return Content(listed=[absolute(base, moved[1])])
    if NOT_INDEXED.search(_attribute(page, 'meta[name="robots" i]', "content")):
        return Content(listed=listed, problem="It asks not to be indexed.")
    dated, scripted = first_date(_attribute(page, DATED, "content")), bool(page.select("script"))
    try:
        reading = read_bytes("", ".html", _main_text(page).encode("utf-8-sig"))
    except Unreadable:
        if not scripted:
            return Content(listed=listed, problem="It holds no text.")
        reading = Reading("", [])
    words = len(" ".join(passage.text for passage in reading.passages).encode()) // 6
    if scripted and words < FEW_WORDS and not page.select(HEADINGS):
        needs = "It needs JavaScript to show its text. Add its source files or its llms.txt."
        return Content(listed=listed, problem=needs)
    if not reading.passages:
        return Content(listed=listed, problem="It holds no text.")
    return Content(notes={url: replace(reading, dated=dated)}, listed=listed)


def _attribute(page: "BeautifulSoup", selector: str, name: str) -> str:
    return str(found.get(name, "")) if (found := page.select_one(selector)) else ""


def _main_text(page: "BeautifulSoup") -> str:
    """A page that marks its main text is taken at its word, which keeps its code as it is."""
    title = str(page.title or "")
    for question in page.select(f":is({HEADINGS}) button, button[aria-expanded]:not(header *)"):
        question.name = "span"  # an accordion's
    for folded in page.select(FOLDED):
        folded.attrs = {"id": str(folded.get("id", ""))}
    without_hidden(page, FURNITURE)
    for listing in page.select("table.highlighttable, table.lntable"):  # code beside line numbers
        listing.replace_with(*listing.select("pre")[-1:])
    marked = (page.select(selector) for selector in ("[role=main]", "main"))
    main = next((found[0] for found in marked if len(found) == 1), None)
    whole = len((main or page).get_text("", strip=True))
    articles = (main or page).select("article")  # or only a teaser
    main = next((a for a in articles if 2 * len(a.get_text("", strip=True)) > whole), main)
    main = main or _guessed(page)
    for label in main.select(".admonition-title, summary"):  # so that it stays with its box
        label.append("" if label.get_text().strip().endswith((":", "?", ".")) else ":")
    for box in main.select("aside"):  # here, a warning or a footnote
        box.name = "div"
    return str(main) if main.select("h1") else f"{title}{main}"


def _guessed(page: "BeautifulSoup") -> "Tag":
    """trafilatura says which text is the main one. Its own copy has lost headings and anchors."""
    with warnings.catch_warnings(action="ignore"):  # that it has no SOCKS, which we don't use
        import trafilatura

    body = page.body or page
    main = "".join((trafilatura.extract(str(page), include_comments=False) or "").split())
    for text in body.find_all(string=True):
        if "".join(text.split()) not in main and not text.find_parent(HEADINGS.split(", ")):
            text.extract()
    for heading in reversed(body.select(HEADINGS)):  # a menu's has nothing left under it
        after = (each for each in heading.find_all_next(string=True) if each.strip())
        following = next((each for each in after if heading not in each.parents), None)
        above = following and following.find_parent(HEADINGS.split(", "))
        if not following or (above and above.name <= heading.name):
            heading.decompose()
    return body
