"""Seats that say what a test wants, through the fake Claude."""

import re

FACTS, READER, KEEPER = NAMES = ("Fact-checker", "Reader", "Keeper")
DEEP = " ".join(["The passage says that seedlings are short of light."] * 34)


def seat_of(body):
    return re.search(r"Your seat: ([^.]+)\.", body["messages"][-1]["content"])[1]


def said(position="Send it.", confidence=0.9, **others):
    usual = {"argument": DEEP, "keyPoints": ["Light", "Lamp", "Height"], "citations": [1]}
    return (
        usual
        | {"counterArguments": ["Heat"], "position": position, "confidence": confidence}
        | others
    )


def seat(claude, *answers):
    """One answer for each default seat, or one for all. Each may be a function of the request."""
    by_name = dict(zip(NAMES, answers * (3 // len(answers)), strict=True))

    def answer(body):
        given = by_name.get(seat_of(body), answers[0])
        return given(body) if callable(given) else given

    claude.shapes["position"] = answer


def asked(claude):
    return [body for body in claude.analysis_requests if "Your seat" in str(body["messages"])]
