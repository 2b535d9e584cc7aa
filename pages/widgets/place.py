"""Where this tab is in the inbox, and what it can undo."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, NamedTuple

import streamlit as st

from pages.widgets import session
from rejoinder.errors import InvalidStatus
from rejoinder.schema import new_id
from rejoinder.store.drafts import Draft, Suggestion

ACTS_REMEMBERED = 500
Act = dict[str, Any]


class Done(NamedTuple):
    """Something that took posts off the list."""

    label: str  # empty for a send, which shows its own countdown
    post_id: str
    undo: Callable[[], object]


@dataclass
class Place:
    """One profile's, in one tab."""

    profile_id: str
    id: str = field(default_factory=new_id)  # an act for any other is not carried out
    post_id: str = ""
    in_address: str = ""  # any other in the address came by a link
    order: list[str] = field(default_factory=list)  # of the list, as it was last drawn
    error: str = ""
    noted: str = ""  # the post from which a note was just kept
    roundtables: list[str] = field(default_factory=list)  # drafts to take there
    history: list[Done] = field(default_factory=list)
    acts_done: list[str] = field(default_factory=list)
    tokens: dict[str, str] = field(default_factory=dict)  # of each post's last edit
    saved_as: dict[str, str] = field(default_factory=dict)  # the version that a blank box became
    suggestions: dict[tuple[str, int], str] = field(default_factory=dict)  # that the user picked
    _turn: Lock = field(default_factory=Lock)

    def carry_out(self, key: str, perform: Callable[[Act], None]) -> None:
        """A component's acts, each once and in order.

        A quick key starts a second run beside this one, and stops this one at its next use of
        Streamlit. So `perform` must make none after it has changed anything."""
        acts = (st.session_state.get(key) or {}).get("acts") or ()
        with self._turn:
            for act in acts:
                if act["place"] == self.id and act["id"] not in self.acts_done:
                    perform(act)
                    self.acts_done = [*self.acts_done[-ACTS_REMEMBERED:], act["id"]]

    @property
    def receipt(self) -> dict[str, str]:
        """For acts.js."""
        return {"place": self.id, "done": "".join(self.acts_done[-1:])}

    def finish(self, done: Done) -> None:
        """The post after it opens."""
        self.history.append(done)
        if done.post_id in self.order:
            at = self.order.index(done.post_id)
            del self.order[at]
            if self.post_id == done.post_id:
                self.post_id = self.order[min(at, len(self.order) - 1)] if self.order else ""

    def undo(self) -> None:
        """With no history, as after a reload, a reply that waits to be sent."""
        outbox = session.desk().outbox
        waiting = [d for d in outbox.unacknowledged(self.profile_id) if d.status == "waiting"]
        if self.history:
            self.post_id = (done := self.history.pop()).post_id  # also if it is too late
            done.undo()
        elif waiting:
            outbox.undo(waiting[-1].id)
            self.post_id = waiting[-1].opportunity_id
        else:
            raise InvalidStatus("There is nothing to undo.", "Opportunities has the closed posts.")

    def suggestion_for(self, draft: Draft) -> Suggestion | None:
        """The newest, until the user picks another or closes it."""
        past = {each.id: each for each in session.desk().suggestions.of_draft(draft.id)}
        return past.get(self.suggestions.get((draft.id, len(past)), next(iter(past), "")))


def here() -> Place:
    profile_id = session.profile().id
    found: Place = st.session_state.setdefault(f"place-{profile_id}", Place(profile_id))
    return found
