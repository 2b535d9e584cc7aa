"""A web site on loopback, whose pages a test can change."""

import hashlib
from typing import NamedTuple

from tests.support.loopback import QuietHandler


class Raw(NamedTuple):
    body: bytes | str = b""
    status: int = 200
    headers: tuple = ()


def page(title, *paragraphs, links=()):
    menu = "".join(f'<a href="{each}">Menu item</a>' for each in links)
    text = "".join(each if each.startswith("<") else f"<p>{each}</p>" for each in paragraphs)
    return f"""<!doctype html><title>{title} - The site</title><nav>{menu}</nav>
    <main><h1>{title}</h1>{text}</main><footer>Copyright the site</footer>"""


def sitemap(urls, root="urlset", entry="url"):
    listed = "".join(f"<{entry}><loc>{each}</loc></{entry}>" for each in urls)
    body = f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{listed}</{root}>'
    return Raw(body, headers=(("Content-Type", "application/xml"),))


class FakeSite(dict):
    """Pages by their paths. `asked` has each request's path and the status that it got."""

    def __init__(self):
        self.url, self.asked, self.status = "", [], None

    @property
    def downloaded(self):
        return [path for path, status in self.asked if status == 200]

    def handler(site):  # noqa: N805
        class Handler(QuietHandler):
            def do_GET(self):
                found = site.get(self.path, Raw(status=404))
                body, status, headers = found if isinstance(found, Raw) else Raw(found)
                body = body.encode() if isinstance(body, str) else body
                etag, status = f'"{hashlib.sha256(body).hexdigest()}"', site.status or status
                if status == 200 and self.headers["If-None-Match"] == etag:
                    status, body = 304, b""
                site.asked.append((self.path, status))
                self.begin(status, {"Content-Type": "text/html", "ETag": etag} | dict(headers))
                self.wfile.write(body)

        return Handler
