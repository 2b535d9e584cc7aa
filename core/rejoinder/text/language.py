"""Which language a text is in."""

from functools import cache
from typing import Any

import regex

from rejoinder.text.spans import without_addresses
from rejoinder.text.terms import FUNCTION_WORDS, words

ENGLISH = "English"
LANGUAGE_CODE = regex.compile(r"[a-z]{2,3}(?:-[A-Za-z0-9]{2,8})*")
LIKELY_LEAD = 6  # of log-probability: a few words fit many languages
# Those that other languages have too are left out.
ONLY_ENGLISH = {word for word in FUNCTION_WORDS if len(word) > 2} - {"also", "was", "will", "her"}
TELLING_WORDS = 4
ENGLISH_LEAD = 18
COMMON = ("en", "de", "es", "fr", "it", "nl", "pt")  # or Dutch would pass for Afrikaans


def language_code(text: str, likely: str = "", by: float = LIKELY_LEAD) -> str:
    likely = likely.partition("-")[0].lower()
    if not (plain := without_addresses(text)) or not regex.search(r"\p{L}", plain):
        return likely if LANGUAGE_CODE.fullmatch(likely) else "en"
    scores = dict(_identifier().rank(plain))
    lead = dict.fromkeys(COMMON, LIKELY_LEAD / 2) | {likely: by}
    return str(max(scores, key=lambda code: scores[code] + lead.get(code, 0)))


def language_name(text: str, declared: str = "") -> str:
    """Slang and jargon pass for many languages, so English has the benefit of the doubt."""
    said = words(without_addresses(text))
    too_short = len(said) < TELLING_WORDS and "".join(said).isascii() and not declared
    if too_short or len(ONLY_ENGLISH.intersection(said)) * 5 >= len(said):
        return ENGLISH
    from babel import Locale

    code = language_code(text, declared) if declared else language_code(text, "en", ENGLISH_LEAD)
    return str(Locale("en").languages.get(code, ENGLISH))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])
    return identifier
