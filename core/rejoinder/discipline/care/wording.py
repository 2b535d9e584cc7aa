"""The words that name an emergency, grief or abuse outright. Many such posts use none of them."""

import regex

from rejoinder.discipline.rule import PLAIN
from rejoinder.records.rules import Care
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import CODE, HANDLE, LINK, sentences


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
