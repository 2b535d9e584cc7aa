"""Each profile's choices about the writing rules."""

from collections.abc import Iterable
from typing import Any, get_args

import regex
from pydantic import ValidationError

from rejoinder.errors import InvalidInput, NotFound, describe_invalid
from rejoinder.rules import banned, engine, relevance
from rejoinder.rules.platforms import platform_named
from rejoinder.rules.rule import Rule
from rejoinder.rules.style import machine_phrases
from rejoinder.store.profiles import PRESETS, Action, OwnRule, Rulebook
from rejoinder.store.tables import Tables
from rejoinder.text.input import accept

MAX_PHRASES = 500
MAX_OWN_RULES = 100
MAX_CHARACTERS = 300
LIST_COMMA = regex.compile(r"""["“][^"“”]*["”](*SKIP)(*FAIL)|,(?!\d)""")


class Rulebooks:
    """Reads and changes each profile's choices about the rules."""

    def __init__(self, tables: Tables) -> None:
        self._transaction, self._profiles = tables.transaction, tables.profiles

    def get(self, profile_id: str) -> Rulebook:
        return self._profiles.get(profile_id).rules

    def catalogue(self, profile_id: str) -> list[Rule[Any]]:
        """Every rule that the profile can set, by family."""
        rules: list[Rule[Any]] = [*engine.rules_of(self.get(profile_id)), *relevance.RULES]
        return sorted(rules, key=lambda rule: rule.id.partition(".")[0])

    def set_action(self, profile_id: str, rule_id: str, action: str) -> Rulebook:
        action = action.strip().lower().replace("-", "")
        if action not in get_args(Action):
            raise InvalidInput(
                f"There is no action called {action!r}.",
                f"Choose one of {', '.join(get_args(Action))}.",
            )
        with self._transaction():
            if (rule_id := rule_id.strip().lower()) not in [
                r.id for r in self.catalogue(profile_id)
            ]:
                raise NotFound(
                    f"There is no rule called {rule_id!r}.", "See `rejoinder rules list`."
                )
            return self.update(profile_id, actions=self.get(profile_id).actions | {rule_id: action})

    def use_preset(self, profile_id: str, preset: str) -> Rulebook:
        if preset not in PRESETS:
            raise InvalidInput(
                f"There is no preset called {preset!r}.", f"Choose one of {', '.join(PRESETS)}."
            )
        return self.set_lengths(profile_id, **PRESETS[preset].model_dump(by_alias=False))

    def set_lengths(self, profile_id: str, **bounds: int) -> Rulebook:
        with self._transaction():
            return self.update(profile_id, lengths=dict(self.get(profile_id).lengths) | bounds)

    def set_tone_hint(self, profile_id: str, platform: str, hint: str) -> Rulebook:
        """An empty hint brings back the platform's own."""
        hint = " ".join(accept(hint, "tone hint", may_be_empty=True, limit=MAX_CHARACTERS).split())
        with self._transaction():
            hints = self.get(profile_id).tone_hints | {platform_named(platform).name: hint}
            return self.update(profile_id, tone_hints={k: v for k, v in hints.items() if v})

    def add(self, profile_id: str, own: OwnRule) -> Rulebook:
        with self._transaction():
            return self.update(profile_id, own_rules=self.trying(profile_id, own).own_rules)

    def trying(self, profile_id: str, own: OwnRule) -> Rulebook:
        """The profile's rules with this one added or replaced, and nothing saved."""
        rules = self.get(profile_id)
        own_rules = list(({each.id: each for each in rules.own_rules} | {own.id: own}).values())
        if len(own_rules) > MAX_OWN_RULES:
            raise InvalidInput(f"A profile may have {MAX_OWN_RULES} rules.", "Remove one first.")
        accept(own.find, "phrase or pattern", limit=MAX_CHARACTERS)
        accept(own.message, "message", may_be_empty=True, limit=MAX_CHARACTERS)
        accept(own.replacement or "", "replacement", may_be_empty=True, limit=MAX_CHARACTERS)
        groups = banned.compiled(own).groups
        wanted = max(map(int, regex.findall(r"\\([1-9])", own.replacement or "")), default=0)
        if own.is_pattern and wanted > groups:
            raise InvalidInput(
                f"The replacement uses group {wanted}, which the pattern doesn't have.",
                "Put that part of the pattern in round brackets.",
            )
        return rules.model_copy(update={"own_rules": own_rules})

    def remove(self, profile_id: str, rule_id: str) -> Rulebook:
        with self._transaction():
            rules = self.get(profile_id)
            kept = [own for own in rules.own_rules if own.rule_id != rule_id]
            if len(kept) == len(rules.own_rules):
                raise NotFound(
                    f"None of your own rules is called {rule_id!r}.",
                    "A built-in rule can be switched off instead.",
                )
            actions = {rule: action for rule, action in rules.actions.items() if rule != rule_id}
            return self.update(profile_id, own_rules=kept, actions=actions)

    def edit_list(self, profile_id: str, field: str, typed: str, seen: Iterable[str]) -> list[str]:
        """Store a list as typed, with whatever another tab added since the texts `seen`."""
        wanted, known = (
            _phrases(typed.splitlines()),
            {p for text in seen for p in _phrases(text.splitlines())},
        )
        with self._transaction():
            rules = self.get(profile_id)
            stored = rules.banned_terms if field == "banned_terms" else machine_phrases(rules)
            unseen = [phrase for phrase in stored if phrase not in known and phrase not in wanted]
            self.update(profile_id, **{field: [*map(as_typed, (*wanted, *unseen))]})
        return unseen

    def update(self, profile_id: str, **fields: Any) -> Rulebook:
        for name in fields.keys() & {"banned_terms", "machine_phrases"}:
            fields[name] = None if fields[name] is None else _phrases(fields[name])
        with self._transaction():
            try:
                rules = Rulebook.model_validate(dict(self.get(profile_id)) | fields, extra="forbid")
            except ValidationError as error:
                raise InvalidInput(
                    f"The rules were not saved ({describe_invalid(error)}).", "Correct the value."
                ) from None
            return self._profiles.change(profile_id, rules=rules).rules


def _phrases(typed: Iterable[str]) -> list[str]:
    """One for each line, or a pasted list's items without their bullets and quotation marks."""
    phrases = [
        " ".join(regex.sub(r"""\A\s*(?:[-*•]\s+)?["“]?|["”]\s*\Z""", "", phrase).split())
        for line in typed
        for part in regex.split(r"[;\t]", line)
        for phrase in _items(part.strip(" ,"))
    ]
    if len(phrases := list(dict.fromkeys(filter(None, phrases)))) > MAX_PHRASES:
        raise InvalidInput(f"A list may have {MAX_PHRASES} phrases.", "Remove some.")
    return [accept(phrase, "phrase", limit=MAX_CHARACTERS) for phrase in phrases]


def as_typed(phrase: str) -> str:
    """In quotation marks, if its commas would split it."""
    return phrase if _items(phrase) == [phrase] else f'"{phrase}"'


def _items(line: str) -> list[str]:
    """One comma between words belongs to the phrase, as in “well, actually”."""
    items: list[str] = LIST_COMMA.split(line)
    is_a_phrase = len(items) == 2 and regex.fullmatch(r"""[^"“”]*[^"“”*], [^"“”]+""", line)
    return [line] if is_a_phrase else items
