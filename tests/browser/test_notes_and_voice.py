"""Support on the page, notes written in Rejoinder, and learning a voice."""

from playwright.sync_api import expect

from tests.browser.actions import (
    choose,
    from_menu,
    open_page,
    paste,
    press,
    reply_box,
    sees,
    settle,
    unfold,
)
from tests.support.files import write
from tests.support.loopback import wait_until

CURE = "Wasps leave a loft in autumn, so wait until then and seal the hole."


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def test_each_sentence_shows_its_support_and_an_edit_becomes_a_note(page, claude, garden, url):
    claude.will("They are short of light. Which way does the window face?")
    page.goto(url)
    paste(page, "Why are my seedlings so tall and floppy?")
    page.get_by_text("From Seedlings").click()
    rows = page.get_by_role("table", name="What backs").get_by_role("row")
    expect(rows).to_contain_text(["when they are short of light. garden/seed", "Claims nothing"])
    reply_box(page).fill("They are short of light. Mine took 12 days to recover.")
    expect(rows).to_contain_text(["garden/seedlings.md", "Your own words"])
    from_menu(page, "Save as a note")
    sees(page, "It is on the Notes page")
    open_page(page, "Notes")
    open_tab(page, "Used")
    sees(page, "drawn on 1 of your")
    open_tab(page, "Write")
    expect(page.frame_locator("iframe").locator(".ace_content")).to_contain_text("took 12 days")


def test_a_gap_is_filled_in_the_editor(page, claude, garden, url, desk, profile):
    post = "How do I get wasps out of my loft?"
    claude.analysis |= {"mainTopic": "loft wasps", "keywords": ["wasps", "loft"], "question": post}
    claude.will("Where do they get in?")
    page.goto(url)
    paste(page, post)
    sees(page, "Your notes don't answer this.")
    open_page(page, "Notes")
    open_tab(page, "Worth writing")
    sees(page, "loft wasps: 1 post")
    press(page, "Write this note")
    start_typing(page)
    page.keyboard.type(CURE)
    open_tab(page, "Library")
    wait_until(lambda: desk.notebook.read(profile, "loft wasps") == CURE)
    wait_until(lambda: desk.notes.state(profile) and desk.notes.search(profile, post).answerable)
    open_tab(page, "Worth writing")
    sees(page, "Nothing yet")


def test_a_voice_is_proposed_previewed_accepted_and_undone(page, claude, url):
    claude.will("Where do they stand?", "oh, which window is it?")
    page.goto(f"{url}/voice")
    open_tab(page, "Your replies")
    page.get_by_label("Paste them").fill("tbh, no idea 🌱\ntbh, mine did that too 🌱")
    press(page, "Import")
    sees(page, "100% start in lower case")
    press(page, "Preview")
    page.get_by_label("The post").fill("Why so floppy?")
    press(page, "Write both")
    sees(page, "Where do they stand?")
    sees(page, "oh, which window is it?")
    open_tab(page, "Voice")
    voice = page.get_by_label("Voice: how you sound")
    expect(voice).to_have_value("")
    press(page, "Accept")
    expect(voice).not_to_have_value("")
    press(page, "Undo")
    expect(voice).to_have_value("")


def start_typing(page):
    settle(page)
    editor = page.frame_locator("iframe").locator(".ace_editor")
    expect(editor.locator("textarea")).to_be_editable()
    editor.click()
    page.keyboard.press("Control+End")


def test_the_editor_keeps_what_is_typed_however_it_is_left(page, embedder, url, desk, profile):
    def holds(title, text):
        wait_until(lambda: desk.notebook.read(profile, title) == text)

    desk.notebook.create(profile, "Kiln", "Hot.")
    desk.notebook.create(profile, "Bread")
    page.goto(f"{url}/notes")
    open_tab(page, "Write")
    start_typing(page)
    text = 'Flour in grams: 500\nSeeds in grams: 50\n- a (big) "loaf\n- b <i> [x\n1. c\n2. d\n'
    page.keyboard.type(text[:41], delay=90)  # slowly enough for a completion to be offered
    page.keyboard.type(text[41:])
    holds("Bread", text)
    for leave, come_back in (
        (lambda: open_tab(page, "Used"), lambda: None),
        (lambda: open_page(page, "Rules"), lambda: open_page(page, "Notes")),
        (page.reload, lambda: None),
    ):
        page.keyboard.type("Last words.")
        leave()
        come_back()
        open_tab(page, "Write")
        start_typing(page)
        holds("Bread", text := f"{text}Last words.")
    page.keyboard.type(" Done.")
    choose(page, "Note", "Kiln")
    expect(page.frame_locator("iframe").locator(".ace_content")).to_have_text("Hot.")
    holds("Bread", f"{text} Done.")

    start_typing(page)
    desk.notebook.save(profile, "Kiln", "From another tab.", seen="Hot.")
    page.keyboard.type(" Very")
    sees(page, "became a note of its own")
    page.keyboard.type(" hot.")
    holds("Kiln 2", "Hot. Very hot.")
    assert desk.notebook.titles(profile) == ["Kiln", "Bread", "Kiln 2"]
    assert desk.notebook.read(profile, "Kiln") == "From another tab."


def test_the_prompt_editor_keeps_what_is_typed(page, claude, url, desk):
    version, workbench = desk.prompts.in_use("drafting").id, desk.lab.workbench
    role = workbench.texts(version)["role"]
    page.goto(f"{url}/lab")
    start_typing(page)
    page.keyboard.type(typed := "Limit: 500\nOr: 50\n<b>(", delay=90)
    open_page(page, "Rules")
    wait_until(lambda: workbench.texts(version)["role"] == role + typed)
    open_page(page, "Lab")
    start_typing(page)
    press(page, "Discard")
    press(page, "Discard the edit")
    expect(page.frame_locator("iframe").locator(".ace_content")).not_to_contain_text("Or: 50")
    assert workbench.changed(version) == {}


def test_folders_are_ticked_off_before_indexing_and_stay_off(page, folder, url, desk, profile):
    def add():
        page.get_by_label("Or type a site's address").fill(str(folder))
        press(page, "Add")
        sees(page, "Nothing has been read yet")

    for name in ("Journal [2024]/May/a", "Journal [2024]/b", "!Private/c", "Bees/d"):
        write(folder / f"{name}.md", f"About {name}.")
    page.goto(f"{url}/notes")
    add()
    page.get_by_text("Journal [2024] (2)").click()
    sees(page, "Index 5 notes")
    assert desk.notes.sources(profile) == []
    page.get_by_label("Other names or patterns").fill("!Private\nDairy")
    press(page, "Index 5 notes")
    sees(page, "4 indexed")
    sees(page, "/Journal [2024]/ leaves out 2 notes.")
    sees(page, "!Private leaves out 1 note.")
    sees(page, "Dairy matches no note.")
    unfold(page, "Leave out some")
    page.get_by_text("Bees (1)").click()
    sees(page, "Notes that stay in: 3.")
    press(page, "Save and sync")
    sees(page, "1 removed")

    press(page, "Remove")
    sees(page, "Your files stay where they are.")
    assert desk.notes.count(profile_id=profile) == 3
    press(page, "Remove the source")
    sees(page, "is removed, and still leaves out")
    add()
    press(page, "Index 3 notes")
    sees(page, "3 indexed")
