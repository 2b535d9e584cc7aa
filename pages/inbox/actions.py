"""Carries out what the user did in the inbox, in the order in which they did it."""

from functools import partial

from pages.inbox import tools
from pages.inbox.screen import BLANK, terms_of
from pages.widgets import adding, place, sending, session
from pages.widgets.editors import Decisions, Edit, save_reply
from pages.widgets.layout import open_dialog
from pages.widgets.place import Act, Place
from pages.widgets.rewriting import wish_for
from rejoinder import RejoinderError, tasks
from rejoinder.errors import InvalidInput
from rejoinder.store.drafts import SUGGESTION_TYPES, Draft
from rejoinder.store.posts import Opportunity

KEY = "inbox"
NOT_SAVED = "Not saved."


def carry_out() -> None:
    here = place.here()

    def perform(act: Act) -> None:
        if act["name"] not in ("edit", "point") or here.error.startswith(NOT_SAVED):
            here.error = ""
        try:
            _carry_out(act, here)
        except RejoinderError as error:
            here.error = f"{NOT_SAVED} {error}" if act["name"] == "edit" else str(error)
            if act["name"] != "undo":
                here.post_id = act.get("post") or here.post_id

    here.carry_out(KEY, perform)


def follow_up() -> None:
    """Any acts that an interrupted callback left, and what a callback may not do."""
    carry_out()
    here = place.here()
    if here.roundtables:
        session.go_to("roundtable", draft=here.roundtables.pop())


def _carry_out(act: Act, here: Place) -> None:
    desk, profile_id = session.desk(), here.profile_id
    match act["name"]:
        case "open":
            here.post_id = act["post"]
        case "undo":
            here.undo()
        case "paste":
            open_dialog("Inbox", partial(adding.add_posts, profile_id))
        case "refresh":
            tasks.poll.submit(desk, profile_id)
        case "removeExample":
            desk.examples.remove(profile_id)
            tasks.sync.submit(desk, profile_id)
        case "edit":
            _edit(act, here)
        case _:
            _on_post(act, desk.inbox.get(act["post"]), here)


def _on_post(act: Act, post: Opportunity, here: Place) -> None:
    desk = session.desk()
    match act["name"]:
        case "point":
            desk.inbox.set_point(post.id, act["text"])
        case "draft":
            tasks.draft.submit(desk, post.id)
        case "draftPoint" | "draftAll":
            if not post.point:
                raise InvalidInput("There is no point yet.", "Type it first, or write the reply.")
            for each in (post, *desk.triage.share_point(post.id, act.get("others", []))):
                tasks.draft.submit(desk, each.id)
        case "variants":
            tasks.variants.submit(desk, post.id)
        case "write":
            desk.drafts.choose(desk.drafts.write(post.id).id)
            desk.jobs.forget("draft", post.id)
        case "cancel":
            subjects = [f"suggest:{act['draft']}", f"draft:{post.id}"]
            desk.jobs.cancel_all(subject=subjects)
        case "dismiss":
            sending.dismiss(here, [post.id], act["draft"])
        case "like":
            sending.like(here, post.id)
        case "restore":
            desk.inbox.restore(post.id)
        case "allow":
            desk.inbox.allow_remote(post.id)
            desk.jobs.forget("draft", post.id)
        case "waive" | "flag" as name:
            desk.inbox.waive_care(post.id, name == "waive")
        case "disclose" | "undisclose" as name:
            desk.outbox.disclose(post.id, name == "disclose")
        case "keepPoint":
            desk.notebook.keep_point(post.id)
            _kept(post, here)
        case "templates":
            open_dialog("Inbox", partial(tools.templates, post))
        case "argument":
            open_dialog("Inbox", partial(tools.argument, post.id))
        case _:
            draft_id = here.saved_as.get(act["draft"] or BLANK + post.id, act["draft"])
            if not draft_id:
                raise InvalidInput("The reply is empty.", "Write it first, or have it drafted.")
            _on_draft(act, post, desk.drafts.get(draft_id), here)


def _on_draft(act: Act, post: Opportunity, draft: Draft, here: Place) -> None:
    desk = session.desk()
    match act["name"]:
        case "send" | "sendNow" as name:
            approval = desk.outbox.prepare(draft.id)
            as_seen = (approval.reply, terms_of(post)) == (act["text"], act["terms"])
            if name == "sendNow" and as_seen and approval.is_plain:
                sending.send(here, approval)
            else:
                sending.ask_approval(draft.id)
        case "posted":
            sending.mark_posted(here, draft.id)
        case "choose":
            desk.drafts.choose(act["version"])
        case "unlink":
            desk.drafts.unlink(draft.id)
        case "thread":
            desk.drafts.as_thread(draft.id)
        case "revive":
            desk.drafts.restore(draft.id)
        case "unpost":
            desk.outbox.retract(draft.id)
        case "keepReply":
            desk.notebook.keep_reply(draft.id)
            _kept(post, here)
        case "roundtable":
            here.roundtables.append(draft.id)
        case name if name in SUGGESTION_TYPES:
            tasks.suggest.submit(desk, draft.id, wish_for(name))
        case name:
            open_dialog("Inbox", partial(tools.ON_A_DRAFT[name], draft.id))


def _kept(post: Opportunity, here: Place) -> None:
    tasks.sync.submit(session.desk(), here.profile_id)
    here.noted = post.id


def _edit(act: Act, here: Place) -> None:
    desk, document, text = session.desk(), act["document"], act["text"]
    here.tokens[act["post"]] = act["token"]
    if document.startswith(BLANK):  # later keystrokes may name it still
        if document not in here.saved_as and text:
            here.saved_as[document] = desk.drafts.write(act["post"]).id
        if not (document := here.saved_as.get(document, "")):
            return
    decisions = Decisions(**act["decisions"]) if act["decisions"] else None
    if not save_reply(Edit(document, text, act["seen"]), decisions):
        here.error = "The draft had changed in another tab, so your text became a new version."
