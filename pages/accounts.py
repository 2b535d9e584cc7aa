"""Bluesky and Mastodon accounts, and what to look for through them."""

import json
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NoReturn

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.editors import Edit, editor
from pages.widgets.plain import aside, link, notice, reported
from rejoinder import tasks
from rejoinder.errors import InvalidInput
from rejoinder.rules.platforms import platform_named
from rejoinder.social.outbox import MAX_DISCLOSURE
from rejoinder.store.posts import Account
from rejoinder.store.profiles import Profile

if TYPE_CHECKING:
    from rejoinder.social.mastodon import SignIn

# By their state. Not in the session: the browser comes back from the server with a new one.
_sign_ins: dict[str, "SignIn"] = {}


def show() -> None:
    st.title("Accounts")
    with st.container(), reported():
        finish_sign_in()
    profile = session.profile()
    accounts, looking = st.columns(2, gap="large")
    with accounts:
        for account in session.desk().accounts.all(profile.id):
            with st.container(border=True), reported():
                _account(account)
        st.header("Connect an account", anchor=False)
        connect_form(profile.id)
    with looking:
        _searches(profile)
        _disclosure(profile)


def _account(account: Account) -> None:
    desk = session.desk()
    st.text(account.title)
    checked = f"checked at {account.polled_at.astimezone():%H:%M}" if account.polled_at else "new"
    aside(f"{platform_named(account.platform).title} at {account.server}, {checked}")
    if account.error:
        notice(account.error, "error")
    importing = jobs.follow("replies", account.id, show_result=True)
    with st.container(horizontal=True):
        if not importing and st.button("Learn my voice from it", key=f"learn-{account.id}"):
            tasks.replies.submit(desk, account.id)
            st.rerun()
        if st.button("Disconnect", key=f"remove-{account.id}", help="Its posts and drafts stay"):
            desk.accounts.remove(account.id)
            st.rerun()


def connect_form(profile_id: str) -> None:
    made = st.session_state.get("connections", 0)  # a new key empties the form
    platform = st.segmented_control(
        "Platform", ("Bluesky", "Mastodon"), default="Bluesky", required=True
    )
    with st.form(f"connect-{platform}-{made}", border=False), reported():
        (_bluesky if platform == "Bluesky" else _mastodon)(profile_id)


def _bluesky(profile_id: str) -> None:
    handle = st.text_input("Handle", placeholder="name.bsky.social")
    password = st.text_input("App password", type="password", autocomplete="off")
    aside("Make one in Bluesky, under Settings, Privacy and security, App passwords.")
    server = st.text_input("Server (optional)", placeholder="Looked up from the handle")
    if st.form_submit_button("Connect", type="primary"):
        with st.spinner("Connecting"):
            account = session.desk().accounts.add_bluesky(profile_id, handle, password, server)
        _connected(account)


def _mastodon(profile_id: str) -> None:
    accounts = session.desk().accounts
    server = st.text_input("Server", placeholder="mastodon.social")
    aside("Your server will ask you to let Rejoinder read, post and like.")
    with st.expander("Use an access token instead"):
        token = st.text_input("Access token", type="password", autocomplete="off")
        aside("Make one under Preferences, Development, with the scopes read and write.")
    if not st.form_submit_button("Connect", type="primary"):
        return
    with st.spinner("Connecting"):
        if token.strip():
            _connected(accounts.add_mastodon(profile_id, server, token))
        sign_in = accounts.start_sign_in(profile_id, server, str(st.context.url))
    _sign_ins[sign_in.state] = sign_in
    link("Approve it on your server", sign_in.url)
    script = f"<script>location.assign({json.dumps(sign_in.url)})</script>"
    st.html(script, unsafe_allow_javascript=True)


def finish_sign_in() -> None:
    if "state" not in st.query_params:
        return
    answer = st.query_params.to_dict()
    st.query_params.clear()
    if not (sign_in := _sign_ins.pop(answer["state"], None)):
        raise InvalidInput("That sign-in is over, or was not begun here.", "Connect again below.")
    st.session_state["profile_id"] = sign_in.profile_id
    _connected(session.desk().accounts.finish_sign_in(sign_in, answer))


def _connected(account: Account) -> NoReturn:
    tasks.poll.submit(session.desk(), account.profile_id)
    st.session_state["connections"] = st.session_state.get("connections", 0) + 1
    st.rerun()


def _searches(profile: Profile) -> None:
    sources = session.desk().sources
    st.header("What to look for", anchor=False)
    aside(
        "Replies and mentions always come. These save as you type, and apply from the next check."
    )
    save = partial(sources.set_searches, profile.id)
    _lines("Searches and hashtags", f"searches-{profile.id}", profile.searches, save, "#gardening")
    save = partial(sources.set_muted_words, profile.id)
    _lines("Muted words", f"muted-{profile.id}", profile.muted_words, save, "giveaway")


def _lines(
    label: str, key: str, stored: list[str], save: Callable[[list[str]], list[str]], hint: str
) -> None:
    def keep(edit: Edit) -> None:
        st.session_state[f"typed-{key}"] = edit.text, save(edit.text.splitlines())

    # As typed, while that is what is stored: tidying it would move the cursor.
    typed, saved_as = st.session_state.get(f"typed-{key}", ("", None))
    text = typed if saved_as == stored else "\n".join(stored)
    editor(f"{label}, one on each line", text, key=key, document=key, save=keep, placeholder=hint)


def _disclosure(profile: Profile) -> None:
    st.header("Disclosing AI help", anchor=False)
    with st.form(f"disclosure-{profile.id}", border=False), reported():
        line = st.text_input("The line", profile.disclosure, max_chars=MAX_DISCLOSURE)
        always = st.checkbox("Add it to replies unless I untick it", profile.disclose)
        if st.form_submit_button("Save"):
            session.desk().outbox.set_disclosure(profile.id, line, by_default=always)
            notice("Saved. It counts in a reply's length.", "success")
