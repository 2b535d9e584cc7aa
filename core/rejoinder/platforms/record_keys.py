"""Keys in the form that Bluesky's records need. Mastodon's idempotency keys may have any."""

import secrets
import time


def new_key() -> str:
    """A TID: the time in microseconds and ten random bits, in sortable base 32."""
    number = time.time_ns() // 1000 << 10 | secrets.randbits(10)
    return "".join("234567abcdefghijklmnopqrstuvwxyz"[number >> 5 * n & 31] for n in range(13))[
        ::-1
    ]
