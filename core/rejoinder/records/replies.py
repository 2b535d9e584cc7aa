from rejoinder.shapes import Record


class PastReply(Record):
    """Something that the user really wrote. It shows their style, and is never evidence."""

    profile_id: str
    text: str
    vector: str  # base64 of float16, from the fixed embedder, so no setting outdates it
