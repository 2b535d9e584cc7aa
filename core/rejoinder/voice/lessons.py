"""Changes to a voice that are proposed and previewed, and made only when the user accepts."""

from rejoinder.drafting.pipeline import Drafting
from rejoinder.errors import InvalidInput, NotFound
from rejoinder.progress import Progress, unreported
from rejoinder.rules.platforms import DEFAULT_PLATFORM, platform_named
from rejoinder.schema import Schema
from rejoinder.settings import Configuration
from rejoinder.store.posts import Opportunity
from rejoinder.store.profiles import DEFAULT_VOICE, Lesson, Profile
from rejoinder.store.tables import Tables
from rejoinder.text.input import accept
from rejoinder.voice.patterns import Proposal, lesson_id, proposals_from
from rejoinder.voice.profiles import MAX_GUIDANCE, Profiles
from rejoinder.voice.replies import PastReplies, described
from rejoinder.voice.rulebooks import Rulebooks

RECENT_DRAFTS = 300  # habits change
ONE_AT_A_TIME = ("description", "length")  # a new lesson on these takes the old one's place


class Lessons:
    """Proposes changes to a voice, and makes those that the user accepts."""

    def __init__(self, tables: Tables, configuration: Configuration, replies: PastReplies) -> None:
        self._replies = replies
        self._tables, self._configuration = tables, configuration

    def proposed(self, profile_id: str) -> list[Proposal]:
        profile = self._tables.profiles.get(profile_id)
        drafts = self._tables.drafts.find(
            profile_id=profile_id, newest_first=True, limit=RECENT_DRAFTS
        )
        found = proposals_from(drafts, self._configuration.load().pattern_repeats)
        if habits := self._replies.habits(profile_id):
            line, count = described(habits), habits.replies
            title = (
                f"A description of your voice, from {count:,} repl{'ies' if count > 1 else 'y'}."
            )
            identifier = lesson_id("description", line)
            found.insert(0, Proposal(id=identifier, title=title, line=line, evidence=[]))
        decided = {lesson.id for lesson in profile.lessons}
        banned = {own.find.lower() for own in profile.rules.own_rules}
        return [
            proposal.model_copy(update={"replaces": _superseded(proposal, profile)})
            for proposal in found
            if proposal.id not in decided
            and not (
                proposal.rule.find in banned if proposal.rule else proposal.line in profile.voice
            )
        ]

    def decided(self, profile_id: str) -> list[Lesson]:
        return self._tables.profiles.get(profile_id).lessons

    def accept(self, profile_id: str, proposal_id: str) -> Lesson:
        return self._decide(profile_id, self._proposal(profile_id, proposal_id), accepted=True)

    def decline(self, profile_id: str, proposal_id: str) -> Lesson:
        return self._decide(profile_id, self._proposal(profile_id, proposal_id), accepted=False)

    def adopt(self, profile_id: str, voice: str) -> Lesson:
        """Put a whole new voice in the old one's place, in a way that can be undone."""
        voice, old = accept(voice, "new voice").strip(), self._tables.profiles.get(profile_id).voice
        if voice == old.strip():
            raise InvalidInput("That is your voice already.", "Change it first.")
        lesson = Lesson(title="A voice that you typed.", line=voice, replaces=old)
        return self._decide(profile_id, lesson, accepted=True)

    def undo(self, profile_id: str, lesson_id: str) -> Lesson:
        """Take back just that change, whatever else was typed since. It is then proposed again."""
        with self._tables.transaction():
            profile = self._tables.profiles.get(profile_id)
            lesson = _among(profile.lessons, lesson_id)
            others = [
                # A later lesson that took this one's place would otherwise bring it back.
                each.model_copy(update={"replaces": _unsaid(each.replaces, lesson)})
                if lesson.accepted and lesson.line
                else each
                for each in profile.lessons
                if each.id != lesson.id
            ]
            self._store(_without(profile, lesson) if lesson.accepted else profile, others)
        return lesson

    def before_and_after(self, profile_id: str, lesson_id: str) -> tuple[Profile, Profile]:
        """The profile without and with a proposed or accepted change. Nothing is saved."""
        profile = self._tables.profiles.get(profile_id)
        lesson = _among([*self.proposed(profile_id), *profile.lessons], lesson_id)
        if lesson.accepted:
            return _without(profile, lesson), profile
        return profile, self._with(profile, lesson)

    def _proposal(self, profile_id: str, proposal_id: str) -> Lesson:
        return _among([*self.proposed(profile_id)], proposal_id)

    def _decide(self, profile_id: str, proposal: Lesson, *, accepted: bool) -> Lesson:
        lesson = Lesson.model_validate(dict(proposal) | {"accepted": accepted})
        with self._tables.transaction():
            profile = self._tables.profiles.get(profile_id)
            if all(each.id != lesson.id for each in profile.lessons):  # or a second press
                changed = self._with(profile, lesson) if accepted else profile
                self._store(changed, [*profile.lessons, lesson])
        return lesson

    def _with(self, profile: Profile, lesson: Lesson) -> Profile:
        if lesson.rule:
            rules = Rulebooks(self._tables).trying(profile.id, lesson.rule)
            return profile.model_copy(update={"rules": rules})
        if lesson.replaces and lesson.replaces in profile.voice:
            voice = profile.voice.replace(lesson.replaces, lesson.line, 1)
        else:
            voice = f"{profile.voice}\n{lesson.line}" if profile.voice else lesson.line
        return profile.model_copy(update={"voice": voice})

    def _store(self, profile: Profile, lessons: list[Lesson]) -> None:
        Profiles(self._tables).update(profile.id, voice=profile.voice)
        self._tables.profiles.change(profile.id, rules=profile.rules, lessons=lessons)


def _without(profile: Profile, lesson: Lesson) -> Profile:
    if rule := lesson.rule:
        kept = [own for own in profile.rules.own_rules if own.id != rule.id]
        actions = {name: a for name, a in profile.rules.actions.items() if name != rule.rule_id}
        rules = profile.rules.model_copy(update={"own_rules": kept, "actions": actions})
        return profile.model_copy(update={"rules": rules})
    return profile.model_copy(update={"voice": _unsaid(profile.voice, lesson)})


def _unsaid(voice: str, lesson: Lesson) -> str:
    before, found, after = voice.rpartition(lesson.line)
    if not found:  # the user has reworded it, so it is theirs now
        return voice
    if lesson.replaces:
        return before + lesson.replaces + after
    return before.removesuffix("\n") + after if before else after.removeprefix("\n")


def _superseded(proposal: Proposal, profile: Profile) -> str:
    matter = proposal.id.partition("-")[2]
    earlier = (
        lesson.line
        for lesson in reversed(profile.lessons)
        if lesson.accepted and lesson.id.endswith(f"-{matter}") and lesson.line in profile.voice
    )
    return next(earlier, "") if matter in ONE_AT_A_TIME else ""


def _among(lessons: list[Lesson], wanted: str) -> Lesson:
    for lesson in lessons:
        if lesson.id == wanted.strip().lower():
            return lesson
    raise NotFound(
        f"There is no proposal {wanted!r} to do that with.",
        "See those there are on the Voice page, or with `rejoinder voice show`.",
    )


class Trial(Schema):
    """What to preview: a lesson or, with none, a whole new voice."""

    post: str
    lesson_id: str = ""
    voice: str = ""
    point: str = ""
    platform: str = DEFAULT_PLATFORM


class Sample(Schema):
    """A reply in one voice."""

    voice: str
    text: str
    remarks: list[str]


class Preview(Schema):
    """One post, answered in the old voice and in the new."""

    post: str
    model: str | None
    old: Sample
    new: Sample


class Previews:
    """Writes previews of a change to a voice."""

    def __init__(self, tables: Tables, lessons: Lessons, drafting: Drafting) -> None:
        self._tables, self._lessons, self._drafting = tables, lessons, drafting

    def verify(self, trial: Trial) -> None:
        accept(trial.post, "post")
        accept(trial.point, "point", may_be_empty=True)
        accept(trial.voice, "new voice", may_be_empty=bool(trial.lesson_id), limit=MAX_GUIDANCE)

    def write(self, profile_id: str, trial: Trial, progress: Progress = unreported) -> Preview:
        self.verify(trial)
        if trial.lesson_id:
            profiles = self._lessons.before_and_after(profile_id, trial.lesson_id)
        else:
            current = self._tables.profiles.get(profile_id)
            profiles = current, current.model_copy(update={"voice": trial.voice})
        post = Opportunity(
            profile_id=profile_id,
            platform=platform_named(trial.platform).name,
            text=trial.post.strip(),
            point=" ".join(trial.point.split()),
        )
        drafts = self._drafting.preview(post, profiles, progress)
        old, new = (
            Sample(
                voice=profile.voice.strip() or DEFAULT_VOICE,
                text=draft.text,
                remarks=[*draft.metadata.remarks, *(v.message for v in draft.metadata.violations)],
            )
            for profile, draft in zip(profiles, drafts, strict=True)
        )
        return Preview(post=post.text, model=drafts[0].metadata.model, old=old, new=new)
