"""Shapes that a reply can start from."""

from rejoinder.errors import InvalidInput
from rejoinder.records import Tables
from rejoinder.records.profiles import Template
from rejoinder.text.limits import accept

BUILT_IN = (
    Template(id="why", name="Answer, then why", text="{The answer}. That's because {the reason}."),
    Template(
        id="step",
        name="Cause and next step",
        text="It sounds like {the cause}. Try {the next step}.",
    ),
    Template(id="differ", name="Polite disagreement", text="I see it differently. {My reason}."),
)
MAX_TEMPLATES = 50
MAX_NAME = 60
MAX_TEXT = 1000


class Templates:
    def __init__(self, tables: Tables) -> None:
        self._transaction, self._profiles = tables.transaction, tables.profiles

    def all(self, profile_id: str) -> list[Template]:
        saved = self._profiles.get(profile_id).templates
        return list(BUILT_IN) if saved is None else saved

    def add(self, profile_id: str, name: str, text: str) -> Template:
        name = " ".join(accept(name, "template's name", limit=MAX_NAME).split())
        template = Template(name=name, text=accept(text, "template", limit=MAX_TEXT).strip())
        with self._transaction():
            others = self.all(profile_id)
            if any(other.name.casefold() == name.casefold() for other in others):
                raise InvalidInput(
                    f"There is already a template called {name}.", "Choose another name."
                )
            if len(others) >= MAX_TEMPLATES:
                raise InvalidInput(f"A profile may have {MAX_TEMPLATES} templates.", "Delete one.")
            self._profiles.change(profile_id, templates=[*others, template])
        return template

    def remove(self, profile_id: str, template_id: str) -> None:
        with self._transaction():
            kept = [template for template in self.all(profile_id) if template.id != template_id]
            self._profiles.change(profile_id, templates=kept)
