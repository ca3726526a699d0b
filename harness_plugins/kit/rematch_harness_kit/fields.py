"""Values that live events and transcripts both hold.

A session child imports this, and no reader.
"""

import hashlib
from datetime import datetime


def timestamp(text: object) -> float:
    """An ISO time as seconds since the epoch; 0 if it is not text."""
    if not isinstance(text, str):
        return 0.0
    return datetime.fromisoformat(text).timestamp()


def text_of(content: object) -> str:
    """The text in a message's content, which is a string or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(
            block["text"] for block in content if isinstance(block, dict) and "text" in block
        )
    return content if isinstance(content, str) else ""


def digest_of(*parts: object) -> str:
    """An id for a record that the host gave none."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
