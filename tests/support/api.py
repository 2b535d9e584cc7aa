from contextlib import contextmanager

import httpx

from tests.support.machine import dashboard


@contextmanager
def client_of(url, desk):
    key = desk.configuration.api_key().get_secret_value()
    headers = {"Authorization": f"Bearer {key}"}
    with httpx.Client(base_url=f"{url}/api", headers=headers, timeout=120) as client:
        yield client


@contextmanager
def served(desk):
    """The real command. Open it after the fixtures that set variables."""
    with dashboard() as url, client_of(url, desk) as client:
        yield client


def refused(answer):
    body = answer.json()
    error = body["error"]
    assert (error if isinstance(error, dict) else body)["message"]
    return answer.status_code, error["code"] if isinstance(error, dict) else error
