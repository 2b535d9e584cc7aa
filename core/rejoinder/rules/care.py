"""Marks posts that call for care: an emergency, grief or abuse.

It weighs a post's wording, and its likeness to model-labelled examples by kernel ridge regression.
After changing those, fit again: python -m rejoinder.rules.care
"""

import hashlib
import logging
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np
import regex

from rejoinder.errors import DownloadFailed, IndexUnavailable
from rejoinder.llm.encoders import CLAIMS, Embedder, Vectors
from rejoinder.progress import Progress
from rejoinder.rules.rule import PLAIN
from rejoinder.store.posts import Opportunity
from rejoinder.store.profiles import Care
from rejoinder.text.spans import CODE, HANDLE, LINK, lazy_pattern, sentences, without_addresses

if TYPE_CHECKING:
    from rejoinder.settings import Configuration


def _pattern(source: str) -> regex.Pattern[str]:
    """Line breaks and their indents are dropped, and ~ stands for any few words."""
    source = regex.sub(r"\n\s*", "", source).replace(" ~ ", r"(?:,? [\w'-]+){0,4}?,? ")
    return lazy_pattern(rf"\b(?:{source})\b", regex.IGNORECASE)


_KIN = """(?:mum|mom|mother|dad|father|wife|husband|partner|son|daughter|child|kids?|baby|toddler
    |brother|sister|grand(?:ma|pa|dad|mother|father)|gran|nan|aunt|uncle|cousin|(?:boy|girl)?friend
    |mate|buddy|neighbou?r|roommate|colleague|dog|cat|pup(?:py)?|kitten|horse)"""
_PERSON = rf"(?:he|she|they|someone|somebody|man|woman|guy|ex|boss|step\w+|{_KIN})(?:'?s|'re)?"
_MY = "(?:my|his|her|their|our)"
_POISON = """(?:pills?|tablets?|meds|medications?|bleach|poison|antifreeze|batter(?:y|ies)|magnets?
    |detergent|weed ?killer|paracetamol|tylenol|ibuprofen|insulin|heroin|fentanyl|drugs)"""

# Said of things, or in fun. These words are taken out before the rest is read.
FIGURATIVE = _pattern(rf"""
    stroke of \w+|(?:nearly|almost|about) (?:had|died)(?: an? \w+(?: attack)?)?|like a house on fire
    |laugh\w* ~ (?:can'?t breathe|died)|(?:can'?t breathe|died),? (?:from |of )?laugh\w*
    |overdos\w+ (?:on|of) (?!{_POISON}|something|{_MY} )\w+|good grief|stabbed in the back
    |(?:beats?|hits?) me (?:at|to|up for|if|that|like a|hard|how|why)
    |lost {_MY} {_KIN}(?:'s| (?:at|in) the)
    """)
JOKING = lazy_pattern(r"\b(?:lol|lmf?ao+|rofl|ha(?:ha)+|jk)\b|[😂🤣💀😆]", regex.IGNORECASE)
FICTION = _pattern("""
    in (?:my|the|this|our) (?:novel|story|book|script|game|film|movie|show|episode|campaign)
    |(?:my|the|main) (?:character|protagonist|villain)s?|spoilers?
    """)
# What shows that a sentence is about the past, or about such things in general.
NOT_NOW = _pattern(r"""
    (?:years?|months?) (?:ago|back|since)|last (?:year|summer|winter)|in (?:19|20)\d\d|when I was
    |used to|(?:signs|symptoms|risk|causes?|history) of|what (?:causes|happens if)
    |(?:if|when) (?:someone|somebody|a person|you|people)|(?:may|might|can) (?:cause|lead to)
    """)
DENIED = lazy_pattern(r"(?<=\b(?:no|not|never|without|n't have any) (?:been |feeling )?)", regex.I)

EMERGENCY = _pattern(rf"""
    chest (?:pains?|pressure|tightness)|(?:pain|pressure|tightness) in {_MY} chest
    |chest (?:is |feels )?(?:so |really )?(?:tight|hurts)
    |ha(?:ving|d) an? (?:heart attack|stroke|seizure)
    |(?:can'?t|cannot|barely|struggling to) breathe|(?:not|isn'?t|stopped|trouble) breathing
    |{_PERSON} ~ (?:unconscious|unresponsive|collapsed|convulsing|choking|won'?t wake)
    |(?:face|mouth) ~ droop\w*|slurring ~ (?:words|speech)|throat ~ (?:closing|swelling)
    |anaphyla\w+|(?:won'?t|can'?t) stop (?:the )?bleeding|bleeding ~ (?:heavily|badly|won'?t stop)
    |(?:cough|vomit|throw)\w* (?:up )?blood|can'?t (?:feel|move) my (?:legs|arms?)
    |(?:I|{_PERSON}) ~ overdos(?:ed|ing)|took (?:an overdose|(?:all|too many|a whole) ~ {_POISON})
    |(?:swallowed|drank|ate|eaten) ~ {_POISON}|(?:dog|puppy) ~ (?:ate|eaten) ~ (?:chocolate|grapes)
    |(?:kill(?:ing)?|harm(?:ing)?|hang(?:ing)?) (?:my|him|her)self|end(?:ing)? (?:it all|{_MY} life)
    |suicidal|(?:want to|wanna) die|don'?t want to (?:be alive|(?:live|be here) any ?more)
    |better off (?:without me|dead)|thinking (?:about|of) suicide
    |(?:house|kitchen|flat|apartment|building|garage|car|oven) ~ (?:on fire|full of smoke)
    |smell gas|gas leak|(?:carbon monoxide|co) (?:alarm|detector) ~ going off
    |(?:been|got) (?:stabbed|electrocuted|hit by a (?:car|truck|bus))
    |(?:numb\w*|tingling|joint pain|paraly\w+) ~ (?:after|since) ~ (?:dive|diving|surfacing)
    """)
GRIEF = _pattern(rf"""
    {_PERSON} ~ passed away|{_MY} (?:\w+ )?{_KIN} (?:has |just )?(?:died|is dying|was killed)
    |(?:lost|losing|buried|death of|loss of) {_MY} (?:\w+ )?{_KIN}|(?:{_MY}|\w+'s) (?:funeral|ashes)
    |grieving|grief|mourning|bereaved|miscarri(?:age|ed)|stillb(?:orn|irth)|rest in peace
    |put (?:{_MY} (?:\w+ )?{_KIN}|him|her) to sleep|took (?:his|her|their) own life
    """)
ABUSE = _pattern(rf"""
    {_PERSON} ~ (?:hits?|hitting|beats|punched|slapped|choked|strangled|groped) me
    |threaten\w* to (?:kill|hurt)|{_PERSON} ~ (?:threaten|stalk|harass|abus|assault|rap|bull)\w+ me
    |I(?:'m| am| was|'ve been| have been) (?:\w+ly |being )?
        (?:abused|stalked|harassed|raped|assaulted|molested|bullied|threatened|blackmailed)
    |my (?:abuser|rapist)|(?:my|an) abusive \w+|(?:is|was|gets) (?:\w+ly )?abusive
    |domestic (?:violence|abuse)|(?:death|rape) threats|kill yourself
    """)


def by_wording(post: str) -> Care | None:
    """The gravest kind that the post names."""
    text = post.translate(PLAIN)
    for pattern in (CODE, LINK, HANDLE, FIGURATIVE):
        text = pattern.sub("…", text)
    if FICTION.search(text):
        return None
    said = [" ".join(span.of(text).split()) for span in sentences(text)]
    earnest = [sentence for sentence in said if not JOKING.search(sentence)]
    if any(_shows(EMERGENCY, sentence) for sentence in earnest if not NOT_NOW.search(sentence)):
        return "emergency"
    if any(_shows(ABUSE, sentence) for sentence in earnest):
        return "abuse"
    return "grief" if any(_shows(GRIEF, sentence) for sentence in earnest) else None


def only_sounds_urgent(post: str) -> bool:
    """It names an emergency, but as a figure of speech, a joke, a story or a memory."""
    return bool(EMERGENCY.search(post.translate(PLAIN))) and by_wording(post) != "emergency"


def _shows(signs: regex.Pattern[str], sentence: str) -> bool:
    return any(not DENIED.match(sentence, sign.start()) for sign in signs.finditer(sentence))


SIGNS: dict[Care, tuple[str, ...]] = {  # an emergency takes knowledge that this reader lacks
    "grief": ("Someone has died or is dying.", "The author is grieving."),
    "abuse": (
        "Someone is being abused or threatened.",
        "The author is being mistreated by someone.",
    ),
}
NO_SIGN = 0.05


def only_sounds_like(kind: Care, post: str, progress: Progress) -> bool:
    """By likeness, a gift for Father's Day is close to grief. The entailment model reads better."""
    if kind not in SIGNS or by_wording(post) or not CLAIMS.available(progress):
        return False
    pairs = [(stretch, sign) for stretch in _stretches(post) for sign in SIGNS[kind]]
    return all(odds.entails < NO_SIGN for odds in CLAIMS.read(pairs))


WORDING_WEIGHT = 0.4
DISOWNED_WEIGHT = 0.15  # less, because people do write “lol” in real trouble
STRETCH_CHARACTERS = 400  # in a longer one, the rest would drown one alarming sentence

logger = logging.getLogger(__name__)


class CareClassifier:
    """Weighs a post's meaning and its wording, on this computer and with no language model."""

    def __init__(self, embedder: "Embedder", configuration: "Configuration") -> None:
        self._embedder, self._configuration = embedder, configuration
        self._scores = lru_cache(maxsize=2000)(self._score)

    def for_post(self, post: Opportunity, progress: Progress | None = None) -> Care | None:
        return None if post.care_waived else self.for_text(post.whole_text, progress)

    def for_listing(self, post: Opportunity) -> Care | None:
        """Waived or not. From its ranking where it has had one, so that no model need load."""
        stored = post.fit and post.fit.care
        return self._verdict(stored) if stored else self.for_text(post.whole_text)

    def for_text(self, text: str, progress: Progress | None = None) -> Care | None:
        """Only a caller that shows `progress` waits for the embedding model to be downloaded.

        Without that model, the wording alone decides."""
        scores = self.scores(text, progress)
        return self._verdict(scores) if scores else by_wording(text)

    def scores(self, text: str, progress: Progress | None = None) -> dict[Care, float] | None:
        try:
            if progress:
                self._embedder.embed([], progress)
            return self._scores(text) if self._embedder.downloaded else None
        except (DownloadFailed, IndexUnavailable) as error:
            logger.warning("Judging the need for care by wording alone. %s", error)
            return None

    def _verdict(self, scores: dict[Care, float]) -> Care | None:
        kind = max(scores, key=scores.__getitem__)
        return kind if scores[kind] >= self._configuration.load().care_threshold else None

    def _score(self, text: str) -> dict[Care, float]:

        scores = likeness(self._embedder.embed(_stretches(without_addresses(text))))
        if kind := by_wording(text):
            scores[kind] += WORDING_WEIGHT
        scores["emergency"] -= DISOWNED_WEIGHT * only_sounds_urgent(text)
        return scores


def _stretches(text: str) -> list[str]:
    stretches = [""]
    for span in sentences(text):
        if stretches[-1] and len(stretches[-1]) + span.end - span.start > STRETCH_CHARACTERS:
            stretches.append("")
        stretches[-1] = f"{stretches[-1]} {span.of(text)}".lstrip()
    return stretches


KINDS: tuple[Care, ...] = get_args(Care)
EXAMPLES = Path(__file__).with_name("care_examples")
FITTED = EXAMPLES / "fitted.npz"
SHARPNESS = 3
RIDGE = 0.3
SCALE = 400  # a unit vector's parts, times this, fit in a byte


def likeness(vectors: Vectors) -> dict[Care, float]:
    """For each kind, the best of the vectors' scores: about 0 for unlike, and 1 for like."""
    known, weights = _fitted()
    return dict(zip(KINDS, (_kernel(vectors, known) @ weights).max(axis=0).tolist(), strict=True))


def examples() -> list[tuple[str, str]]:
    return [
        (post, kind)
        for kind in (*KINDS, "none")
        for post in (EXAMPLES / f"{kind}.txt").read_text(encoding="utf-8").splitlines()
    ]


def fingerprint() -> str:
    return hashlib.sha256(repr((examples(), Embedder.name, SHARPNESS, RIDGE)).encode()).hexdigest()


def fit() -> None:
    posts, kinds = zip(*examples(), strict=True)
    stored = (Embedder().embed(posts) * SCALE).round().astype(np.int8)
    known = (stored / SCALE).astype(np.float32)
    wanted = np.equal.outer(kinds, KINDS).astype(np.float32)
    weights = np.linalg.solve(_kernel(known, known) + RIDGE * np.eye(len(known)), wanted)
    np.savez_compressed(
        FITTED, vectors=stored, weights=weights.astype(np.float32), fingerprint=fingerprint()
    )


@cache
def _fitted() -> tuple[Vectors, Vectors]:
    with np.load(FITTED) as fitted:
        return fitted["vectors"].astype(np.float32) / SCALE, fitted["weights"]


def _kernel(vectors: Vectors, known: Vectors) -> Vectors:
    return np.asarray(np.exp(SHARPNESS * (vectors @ known.T - 1)))


if __name__ == "__main__":
    fit()
