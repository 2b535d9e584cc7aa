import httpx
from playwright.sync_api import expect

from tests.browser.actions import open_page, press, reply_box, sees
from tests.support.api import client_of
from tests.support.lab import ANSWER, POSTS


def test_a_draft_from_the_api_appears_in_an_open_dashboard(desk, claude, garden, page, url):
    claude.writes = lambda body: ANSWER
    page.goto(url)
    sees(page, "Where do you post?")
    with client_of(url, desk) as api:
        post = api.post("/opportunities", json={"text": POSTS[0]}).json()
        sees(page, POSTS[0])
        open_page(page, "Inbox")
        api.post(f"/opportunities/{post['id']}/suggest")
        expect(reply_box(page)).to_have_value(ANSWER)

        open_page(page, "Settings")
        page.get_by_text("REST API", exact=True).click()
        expect(page.get_by_test_id("stCode")).to_have_count(0)
        press(page, "Replace the key")
        key = page.get_by_test_id("stCode").locator("code").inner_text()
        assert api.get("/stats").status_code == 401
    assert httpx.get(f"{url}/api/stats", headers={"Authorization": f"Bearer {key}"}).is_success

    page.goto(f"{url}/api/docs")  # the fixture fails on any request to another address
    sees(page, "/api/responses/{id}/post")
