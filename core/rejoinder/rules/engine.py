"""Runs the rules over a text."""

from collections.abc import Iterable, Sequence

from rejoinder.rules import banned, leaks, length
from rejoinder.rules.filler import CLOSERS, OPENERS
from rejoinder.rules.platforms import DEFAULT_PLATFORM, Platform, platform_named
from rejoinder.rules.rule import Finding, Masked, Rule, Text
from rejoinder.rules.style import CAUTION, FOCUS, FORMATTING, MACHINE_WRITTEN
from rejoinder.schema import Schema
from rejoinder.store.drafts import Constraints, Violation
from rejoinder.store.profiles import DEFAULT_RULES, Rulebook
from rejoinder.text.input import accept

RULES: tuple[Rule[Masked], ...] = (
    *leaks.RULES,
    *CLOSERS,
    *OPENERS,
    *banned.RULES,
    *FORMATTING,
    *CAUTION,
    *FOCUS,
    *length.RULES,
    *MACHINE_WRITTEN,
)
MAX_PASSES = 12


class Check(Schema):
    """A text's length and violations, and the text once mended."""

    length: int
    limit: int
    violations: list[Violation]
    cleaned: str

    @property
    def failed(self) -> bool:
        return bool(enforced(self.violations))


def check(text: str, platform: str = DEFAULT_PLATFORM, rules: Rulebook = DEFAULT_RULES) -> Check:
    """`cleaned` has the safe fixes applied, and is never shortened to fit."""
    accept(text, "text", may_be_empty=True)
    where = platform_named(platform, rules)
    found = violations(text, where, rules)
    return Check(
        length=where.count(text),
        limit=where.limit,
        violations=found,
        cleaned=clean(text, where, rules) if any(v.fix for v in found) else text,
    )


def rules_of(rules: Rulebook) -> list[Rule[Masked]]:
    return [*banned.own_rules(rules), *RULES]


def violations(text: str, platform: Platform, rules: Rulebook = DEFAULT_RULES) -> list[Violation]:
    return run(rules_of(rules), Masked(text, platform, rules))


def enforced(found: Iterable[Violation]) -> list[Violation]:
    """Those whose rules do more than log."""
    return [violation for violation in found if violation.action != "log"]


def clean(text: str, platform: Platform | None = None, rules: Rulebook = DEFAULT_RULES) -> str:
    platform = platform or platform_named(DEFAULT_PLATFORM)
    fixing = [rule for rule in rules_of(rules) if rule.action_in(rules) in ("fix", "block")]
    cleaned = text
    for _ in range(MAX_PASSES):  # one fix can uncover another
        fixes = [v.fix for v in run(fixing, Masked(cleaned, platform, rules)) if v.fix]
        if not fixes:
            return cleaned
        untouched = len(cleaned) + 1
        for fix in sorted(fixes, key=lambda fix: -fix.start):
            if fix.end < untouched:  # a fix that touches another was made for other neighbours
                cleaned, untouched = cleaned[: fix.start] + fix.text + cleaned[fix.end :], fix.start
    return text  # the fixes never settle, so none is safe


def run(rules: Sequence[Rule[Text]], text: Text) -> list[Violation]:
    found: list[Violation] = []
    for rule in rules:
        if (action := rule.action_in(text.rules)) == "off":
            continue
        for finding in rule.find(text):
            (start, end), fix, message, instead = Finding(*finding)
            rivals = (v for v in found if v.rule.startswith(rule.yields_to))
            if not (rule.yields_to and any(start < v.end and v.start < end for v in rivals)):
                found.append(
                    Violation(
                        rule=rule.id,
                        start=start,
                        end=end,
                        message=message or rule.message,
                        fix=fix,
                        action=instead or action,
                    )
                )
    return sorted(found, key=lambda violation: violation.start)


def constraints(platform: Platform, rules: Rulebook) -> Constraints:
    """What a model is told beforehand."""
    in_force = {rule.id: rule for rule in rules_of(rules) if rule.action_in(rules) != "off"}
    return platform.constraints.model_copy(
        update={
            "min_length": length.minimum(platform, rules) if length.TOO_SHORT in in_force else 0,
            "banned_terms": rules.banned_terms if banned.TERM in in_force else [],
            "custom_rules": [
                f"{banned.avoiding(own)} {own.message}".strip()
                for own in rules.own_rules
                if own.rule_id in in_force
            ],
        }
    )
