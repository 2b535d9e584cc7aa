"""A post's pictures, fetched from its platform and made small enough for a model."""

import io
import logging
from base64 import b64encode
from collections.abc import Callable, Sequence

import httpx2
from PIL import Image, ImageOps

MOST = 4
MAX_BYTES = 20 * 2**20
MAX_PIXELS = 50_000_000
LONGEST_SIDE = 1568  # Claude scales a larger one down
FORMATS = ("JPEG", "PNG", "WEBP", "GIF")

logger = logging.getLogger(__name__)


def fetch(
    urls: Sequence[str], is_the_platforms: Callable[[str], bool], seconds: float
) -> list[str]:
    """As JPEG in base64. One that can't be had is left out, and the draft says so."""

    def stay_on_the_platform(request: httpx2.Request) -> None:  # each redirect passes here too
        if not is_the_platforms(str(request.url)):
            raise ValueError("it is not at the platform's own address")

    pictures, hooks = [], {"request": [stay_on_the_platform]}
    with httpx2.Client(timeout=seconds, follow_redirects=True, event_hooks=hooks) as client:
        for url in urls[:MOST]:
            try:
                pictures.append(_as_jpeg(_download(client, url)))
            except (
                httpx2.HTTPError,
                httpx2.InvalidURL,
                Image.DecompressionBombError,
                OSError,
                ValueError,
            ) as error:
                logger.warning("A picture went unread (%s).", type(error).__name__)
    return pictures


def _download(client: httpx2.Client, url: str) -> io.BytesIO:
    data = io.BytesIO()
    with client.stream("GET", url) as response:
        for chunk in response.raise_for_status().iter_bytes():
            if data.write(chunk) and data.tell() > MAX_BYTES:
                raise ValueError("it is too large")
    return data


def _as_jpeg(data: io.BytesIO) -> str:
    with Image.open(data, formats=FORMATS) as original:
        if original.width * original.height > MAX_PIXELS:
            raise ValueError("it is too large")
        picture = ImageOps.exif_transpose(original).convert("RGBA")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    backed = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    backed.convert("RGB").save(jpeg := io.BytesIO(), "JPEG", quality=90)
    return b64encode(jpeg.getvalue()).decode()
