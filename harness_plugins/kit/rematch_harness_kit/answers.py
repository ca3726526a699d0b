"""What the user typed when the agent asked a question with options to pick from."""

from collections.abc import Iterable


def free_text(answer: str, labels: Iterable[str]) -> str:
    """`answer` without the options that were picked, which a host lists first, between commas."""
    longest_first = sorted(filter(None, labels), key=len, reverse=True)
    while picked := next(
        (label for label in longest_first if f"{answer}, ".startswith(f"{label}, ")), None
    ):
        answer = answer[len(picked) + 2 :]
    return answer.strip()


def joined(texts: Iterable[str]) -> str:
    """One dialog's answers and notes as one input."""
    return "\n\n".join(dict.fromkeys(text.strip() for text in texts if text.strip()))
