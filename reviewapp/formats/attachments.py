"""Evidence that is not a transcript, detected by content."""

from reviewapp.formats.files import decode
from reviewapp.formats.shape import Attachment


def read_content(name: str, data: bytes) -> Attachment:
    return Attachment(name=name, kind="log", text=decode(data, []))
