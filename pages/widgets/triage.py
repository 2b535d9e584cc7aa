"""Moving from post to post on the Drafts page."""

from itertools import islice

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside, reported
from rejoinder.records.deliveries import UNDER_WAY
from rejoinder.records.opportunities import Opportunity

POSTS_LISTED = 40
KEYS = """
| Keys | Action |
|---|---|
| `J`, `K` | Next post, previous post |
| `G`, `V`, `W`, `D` | Regenerate, three variants, write it myself, dismiss |
| `S` then `Enter`, `Z` | Send and next, undo sending |
| `L` | Like and next |
| `E`, `Esc` | Enter the reply, leave it |
| `C`, or `Ctrl+Enter` in the reply | Copy |
| `F`, `I` | Fix or ignore the first violation |
| `1` to `4` | Improve, grammar, simplify, expand |
| `A`, `R`, `Shift+A` | Accept a change, reject it, accept all |
| `N`, `P` | Next change, previous change |
| `U`, `Shift+U` | Undo, redo |
"""


def choose_post() -> Opportunity | None:
    desk, profile_id = session.desk(), session.profile().id
    sending = {
        d.opportunity_id for d in desk.outbox.unacknowledged(profile_id) if d.status in UNDER_WAY
    }
    ranked = islice(desk.ranking.best_first(profile_id), POSTS_LISTED)
    posts = {post.id: post for post, _, _ in ranked if post.id not in sending}
    remembered = f"open-post-{profile_id}"
    wanted = st.session_state.get(remembered)
    if st.session_state.pop("dismissed_post", None):
        wanted = st.session_state.get("post_after")
        st.query_params.pop("post", None)
    if linked := st.query_params.get("post"):
        with reported():
            posts[linked] = desk.inbox.get(linked)
            wanted = linked
    if not posts:
        return None
    ids = list(posts)
    shown = ids.index(wanted) if wanted in posts else 0
    chosen = _picker(posts, shown)
    st.session_state[remembered] = st.query_params["post"] = ids[chosen]
    st.session_state["post_after"] = ids[(chosen + 1) % len(ids)]
    if chosen != shown:
        st.rerun()
    return posts[ids[chosen]]


def _picker(posts: dict[str, Opportunity], shown: int) -> int:
    labels = [
        f"{n}. {' '.join(post.text.split())[:110]}" for n, post in enumerate(posts.values(), 1)
    ]
    with st.container(horizontal=True, gap="xsmall"):
        label = st.selectbox("Post", labels, shown, label_visibility="collapsed")
        back = st.button("Previous", shortcut="K", disabled=shown == 0)
        forward = st.button("Next", shortcut="J", disabled=shown == len(labels) - 1)
        if (keys := st.popover("Keys", key="keys", on_change="rerun")).open:
            keys.markdown(KEYS)
        if shown + 1 == len(labels) >= POSTS_LISTED:
            aside(f"This list has the best {POSTS_LISTED}. Any others are in Opportunities.")
    return min(max(labels.index(label) + forward - back, 0), len(labels) - 1)
