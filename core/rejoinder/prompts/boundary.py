from itertools import count

import regex

MARKER = "--- USER INPUT BEGINS ---"
MARKER_WORDS = regex.compile(r"user\s+input\s+begins", regex.IGNORECASE)
# llama.cpp reads these as the model's own turn markers, wherever in a prompt they stand.
CONTROL_TOKEN = regex.compile(
    r"(?<=<)(?=[|｜]|/?(?:s|think|bos|eos|tool_\w+|\w+_of_turn)>)|(?<=\[)(?=/?INST\])"
)


def mentions_marker(text: str) -> bool:
    return bool(MARKER_WORDS.search(text))


def defused(text: str) -> str:
    return CONTROL_TOKEN.sub(" ", text)


def quoted(text: str) -> str:
    """No line of the text can pass for one of the prompt's own."""
    return "\n".join(f"> {line}" for line in text.splitlines() if line.strip())


def enclosed(text: str) -> str:
    """For text whose every line and space matters: between tags that it can't close itself."""
    tag = next(tag for n in count() if (tag := f"text{n or ''}") + ">" not in text.lower())
    return f"<{tag}>\n{text}\n</{tag}>"


def clipped(text: str, characters: int) -> str:
    """The start and the end, where a long post says what it wants."""
    if len(text) <= characters:
        return text
    return f"{text[: characters * 2 // 3]} […] {text[-(characters // 3) :]}"
