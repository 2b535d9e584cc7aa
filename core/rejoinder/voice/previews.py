"""One post, answered in the old voice and in the new."""

from rejoinder.drafting import Drafting
from rejoinder.platforms import DEFAULT_PLATFORM, platform_named
from rejoinder.progress import Progress, unreported
from rejoinder.records import Tables
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.profiles import DEFAULT_VOICE
from rejoinder.shapes import Shape
from rejoinder.text.limits import accept
from rejoinder.voice.lessons import Lessons
from rejoinder.voice.profiles import MAX_GUIDANCE


class Trial(Shape):
    """What to preview: a lesson or, with none, a whole new voice."""

    post: str
    lesson_id: str = ""
    voice: str = ""
    point: str = ""
    platform: str = DEFAULT_PLATFORM


class Sample(Shape):
    voice: str
    text: str
    remarks: list[str]


class Preview(Shape):
    post: str
    model: str | None
    old: Sample
    new: Sample


class Previews:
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
