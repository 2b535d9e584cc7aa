from rejoinder.shapes import Record

DEFAULT_VOICE = "Professional, direct and calm."


class Profile(Record):
    name: str
    principles: str = ""
    voice: str = ""  # empty means DEFAULT_VOICE
