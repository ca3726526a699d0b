"""The one other name of a session or a record, under which other machines know it."""

import hashlib
import re
from functools import lru_cache

PSEUDONYM = r"anon-[0-9a-f]{32}"


@lru_cache(maxsize=16_384)
def pseudonym(name: str) -> str:
    """The same on every machine, and a pseudonym's own is itself, so a row that is
    passed on keeps its identity.
    """
    if not name or (name.startswith("anon-") and re.fullmatch(PSEUDONYM, name)):
        return name
    return "anon-" + hashlib.sha256(f"rematch:{name}".encode(errors="replace")).hexdigest()[:32]
