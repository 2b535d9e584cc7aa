import pytest
from playwright.sync_api import expect

from tests.browser.actions import press, sees


@pytest.fixture
def suggested(claude, desk, profile):
    claude.will("Run `make` for the café.")
    desk.suggestions.suggest(profile, "Run `make` for teh café.", name="steps.md")


def test_an_accepted_change_is_saved_and_downloaded(suggested, page, url):
    page.goto(f"{url}/suggestions")
    press(page, "Accept")
    sees(page, "1 accepted")
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    for _ in range(2):
        with page.expect_download() as download:
            press(page, "Download the result")
        assert download.value.suggested_filename == "steps.md"
        assert download.value.path().read_bytes().decode() == "Run `make` for the café."
    assert len(downloads) == 2
