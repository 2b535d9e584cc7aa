"""Editing a prompt: the unsaved text, its preview, and a try on the pinned posts."""

from rejoinder.lab.experiments import Experiments
from rejoinder.lab.records import Arm, Experiment, LabTables, PromptEdit
from rejoinder.lab.sets import Sets, pins_id
from rejoinder.lab.trials import Trials
from rejoinder.llm.models import Models
from rejoinder.llm.prompt_editing import MAX_FILE, from_texts, texts_of
from rejoinder.llm.prompt_versions import Prompts, Version
from rejoinder.llm.prompts import Prompt
from rejoinder.notes.library import Notes
from rejoinder.rules.care import CareClassifier
from rejoinder.settings import Configuration
from rejoinder.store.database import Database
from rejoinder.store.runs import Case, Request
from rejoinder.text.input import accept

EDIT = "your edit"


class Workbench:
    """Stores a prompt's edit as it is typed, previews it and tries it."""

    def __init__(
        self, tables: LabTables, trials: Trials, sets: Sets, experiments: Experiments
    ) -> None:
        self._tables, self._trials, self._sets, self._experiments = (
            tables,
            trials,
            sets,
            experiments,
        )
        self._prompts = trials.prompts

    def changed(self, version_id: str) -> dict[str, str]:
        """The layers that differ from the version's."""
        edit = self._tables.edits.latest(id=version_id)
        return edit.texts if edit else {}

    def texts(self, version_id: str) -> dict[str, str]:
        return texts_of(self._prompts.get(version_id).prompt) | self.changed(version_id)

    def type(self, version_id: str, layer: str, text: str) -> None:
        """Kept even when it is no valid prompt."""
        accept(text, f"{layer} layer", may_be_empty=True, limit=MAX_FILE)
        with self._tables.transaction():
            saved = texts_of(self._prompts.keep(version_id).prompt)
            texts = self.changed(version_id) | {layer: text}
            changed = {name: each for name, each in texts.items() if each != saved[name]}
            self._tables.edits.put(PromptEdit(id=version_id, texts=changed))

    def discard(self, version_id: str) -> None:
        self._tables.edits.remove(id=version_id)

    def edited(self, version_id: str) -> Prompt:
        """Raises what is wrong with it."""
        saved = self._prompts.get(version_id).prompt
        return from_texts(saved.name, self.texts(version_id)) if self.changed(version_id) else saved

    def save(self, version_id: str, note: str = "") -> Version:
        with self._tables.transaction():
            version = self._prompts.save(self.edited(version_id), version_id, note)
            self.discard(version_id)
            return version

    def preview(self, prompt: Prompt, case: Case, model: str = "") -> Request:
        profile = self._tables.profiles.get(case.profile_id)
        chosen = self._trials.models.named(model or self._experiments.model_for(prompt))
        return self._trials.request(case, prompt, profile, chosen)

    def plan_try(self, profile_id: str, version_id: str, model: str = "") -> Experiment:
        prompt = self.edited(version_id)
        active = self._prompts.in_use(prompt.name)
        model = self._trials.models.named(model or self._experiments.model_for(prompt)).name
        title = EDIT if self.changed(version_id) else self._prompts.get(version_id).title
        arms = [Arm(prompt=active.prompt, model=model, title=f"{active.title} (active)")]
        if prompt != active.prompt:
            arms.append(Arm(prompt=prompt, model=model, title=title))
        self._sets.pin(profile_id, self._sets.pinned(profile_id))
        planned = self._experiments.over(profile_id, pins_id(profile_id), prompt.name, arms)
        return planned.model_copy(update={"kind": "try"})

    def last_try(self, profile_id: str, name: str) -> Experiment | None:
        return self._tables.experiments.latest(set_id=pins_id(profile_id), title=name)


class Lab:
    """The lab's services."""

    def __init__(
        self,
        database: Database,
        configuration: Configuration,
        models: Models,
        notes: Notes,
        care: CareClassifier,
        prompts: Prompts,
    ) -> None:
        tables = LabTables(database)
        trials = Trials(tables, configuration, models, notes, care, prompts)
        self.sets = Sets(tables, configuration)
        self.experiments = Experiments(tables, trials)
        self.workbench = Workbench(tables, trials, self.sets, self.experiments)
