"""Why a model call gave nothing, and whether the request was to blame."""

import re
from enum import StrEnum

from rematch_core.base.errors import RematchError


class Cause(StrEnum):
    """Why a model serves nobody for now. The values are outcomes in the ledger."""

    LIMIT = "usage limit"
    LOGIN = "not logged in"
    UNREACHABLE = "unreachable"
    SETUP = "not set up"


class NotNow(RematchError):
    """Never the fault of what was asked. It uses none of a session's attempts."""


class CapReached(NotNow):
    """No call was made, since it could have gone over the daily cap."""


class NoAnswer(RematchError):
    """A call failed.

    `tokens` is what it is known to have cost; with None, its reservation is charged.
    """

    outcome = "no answer"

    def __init__(self, message: str, *, tokens: int | None = None) -> None:
        super().__init__(message)
        self.tokens = tokens


class TooLarge(NoAnswer):
    """The request does not fit the model's context, or `model.call_tokens`."""

    outcome = "too large"


class CutOff(NoAnswer):
    """The output ran out before the answer was whole."""

    outcome = "cut off"


class Outage(NoAnswer, NotNow):
    """Any request would have failed in the same way."""

    def __init__(self, message: str, cause: Cause, *, tokens: int | None = None) -> None:
        super().__init__(message, tokens=tokens)
        self.cause = cause
        self.outcome = cause.value


# Most hosts report a failure only as a sentence, so this is where it becomes a type.
_STATUS = re.compile(r"(?i)(?:status\w*(?: code)?|error|http\S*|answer|code)\W{1,4}([45]\d\d)\b")
_TOO_LARGE = re.compile(
    r"(?i)context.(?:length|window|size|limit)|(?:prompt|input|request).(?:is )?too.(?:long|large)"
)
_CUT_OFF = re.compile(r"(?i)output token maximum|max_output_tokens|answer: (?:length|max_tokens)$")
_LIMIT = re.compile(
    r"(?i)(?:usage|rate|session|hour|daily|weekly|monthly|spend\w*).?limit|"
    r"limit (?:reached|exceeded)"
    r"|(?:hit|reached) your .{0,30}limit|quota|credits?\b|billing|balance|out of .{0,12}usage"
    r"|too many (?:requests|tokens)|throttl|resource.exhausted|overloaded|capacity|"
    r"high (?:demand|load)"
)
_LOGIN = re.compile(
    r"(?i)\blog(?:ged)?.?in\b|\bsign(?:ed)?.?in\b|api.?key|authenticat|unauthori[sz]ed|forbidden"
    r"|credential|token.{0,30}(?:expired|revoked|invalid|refresh)"
)
_NEVER_CONNECTED = re.compile(
    r"(?i)connection.?refused|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|getaddrinfo|name resolution|\bdns\b"
    r"|(?:unable to|cannot|can't|could not|failed to) (?:connect|reach)|unreachable|certificate"
)
_BROKE_OFF = re.compile(
    r"(?i)timed?.?out|connection|network|socket|ECONNRESET|disconnected|fetch failed|"
    r"sending request"
    r"|unavailable|server.error|bad gateway|try again later"
)
_NO_SUCH_MODEL = re.compile(r"(?i)model.{0,80}(?:not.?found|not exist|not supported)|unknown model")


def no_answer(message: str, *, status: int | None = None, tokens: int | None = None) -> NoAnswer:
    """The error for a host's or server's account of a failure, with its HTTP status and
    usage if known.
    """
    if status is None and (stated := _STATUS.search(message)):
        status = int(stated[1])
    # A request that was turned away cost nothing, unless the host says otherwise.
    refused = tokens or 0
    if status in (402, 429, 529):
        return Outage(message, Cause.LIMIT, tokens=refused)
    if status == 413 or _TOO_LARGE.search(message):
        return TooLarge(message, tokens=refused)
    if _CUT_OFF.search(message):
        return CutOff(message, tokens=tokens or None)
    if _LIMIT.search(message):
        return Outage(message, Cause.LIMIT, tokens=refused)
    if status in (401, 403, 407) or _LOGIN.search(message):
        return Outage(message, Cause.LOGIN, tokens=refused)
    if status in (301, 302, 307, 308, 404, 405) or _NO_SUCH_MODEL.search(message):
        return Outage(message, Cause.SETUP, tokens=refused)
    if status == 503 or _NEVER_CONNECTED.search(message):
        return Outage(message, Cause.UNREACHABLE, tokens=refused)
    if status in (408, *range(500, 600)) or _BROKE_OFF.search(message):
        return Outage(message, Cause.UNREACHABLE, tokens=tokens or None)
    return NoAnswer(message, tokens=tokens or None)
