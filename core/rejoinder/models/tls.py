from functools import cache
from ssl import SSLContext


@cache
def trusted() -> SSLContext:
    """Each call has a client of its own, which would spend 40 ms reading the certificates."""
    import httpx2

    return httpx2.create_ssl_context()
