"""Reading one value, and telling a secret from a placeholder, a term or code."""

import re
from functools import cache

from rematch_core.base.redact.rule import WINDOW, Span, regex

_PLACEHOLDER = (
    rb"(?i)\$(?:[{(]|(?-i:[A-Z_][A-Z_0-9]*|[a-z_]+(?:[A-Z][a-z]+)*)\b|\d$)"
    rb"|\{(?:\{|[\w.\[\]()!:]*(?:\}|$))|"
    rb"%[s(]|%\w+%|<[a-z _-]+(?:>|$)|\[[a-z _-]+\]|#\{|\*\*|!!?[a-z]+$"
    rb"|(?-i:~?\.*/[a-z.]+/)|\w+://|urn:|arn:|\W*$|(?:\w+-)*your"
    rb"|.*(?:\.\.\.|\xe2\x80\xa6|xxxx|\*\*\*|redacted|withheld|placeholder|[_-]here$|\$\{)"
    rb"|(?:none|null|nil|true|false|undefined|str|string|bytes|bool|boolean|int|number|any|required"
    rb"|optional|yes|no|read|write|inherit|include|text|unknown|pass|password|passwd|secret|token"
    rb"|value|[a-z_]*_(?:key|token|password))$"
)
#: Names of encodings, algorithms, sizes and versions mix letters and digits as passwords do.
_TERM = (
    rb"(?i)(?:(?:base|b|sha|md|aes|rsa|hs|rs|es|ps|ed|x|p|utf|ucs|uuid|uuidv|oauth|argon|pbkdf|pkcs"
    rb"|blake|chacha|poly|crc|u?int|[uif]|float|ipv|v|rfc|iso|fido|http|tls|ssl|secp|nistp|ec|s|k"
    rb"|python|pip|node|java|php|sqlite|psycopg|urllib|boto|jinja|flake|log|vue|web|win|arm|amd)"
    rb"[-#]?\d{1,5}(?:\.\d+)*(?:url|id|[a-z]\d?)?|[a-z]+(?=[-/]))"
    rb"(?:[-_/+](?:[a-z]+|\d{2,3}|(?:sha|base|aes|poly)\d+))*$"
    rb"|\d{1,4}[-+]?(?:bits?|bytes?|char[a-z]*|digits?|hex|[smhd]|ms|min[a-z]*|hours?|days?|[km]b?)"
    rb"(?:-[a-z]+)*$|1password$|[\w./-]+\.(?:[jt]sx?|py|md|json|ya?ml|txt|toml|env|sh|rs|go"
    rb"|tf)(?::\d+)?$"
)
# Punctuation ends an unquoted value unless more of the value follows it.
_BARE_VALUE = (
    rb"((?:[^\s\"'`\\,;&<)]|(?:[,;&<)\"'`]|\\(?![nrt]))(?=[\w!@#$%^*+-])(?![\w ]{1,32}=))*+)"
)
_MIXED = rb"\d[^A-Za-z\d]*+[A-Za-z]|[A-Za-z][^A-Za-z\d]?\d\d|[a-z]\d\W*$|(?:[A-Z]++[a-z]{1,2}+){4}"


def is_literal(value: bytes) -> bool:
    return not regex(_PLACEHOLDER).match(value[:WINDOW])


def is_term(value: bytes) -> bool:
    return bool(regex(_TERM).match(value[:WINDOW]))


def looks_random(value: bytes) -> bool:
    """Tell generated text and typical passwords from words and identifiers."""
    value = value[:WINDOW]
    return b" " not in value and bool(regex(_MIXED).search(value)) and not is_term(value)


def looks_generated(value: bytes) -> bool:
    """Stricter than `looks_random`, for where little else suggests a secret. No digest passes."""
    value = value[:WINDOW]
    changes = regex(rb"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])").findall(value)
    both_cases = value not in (value.lower(), value.upper())
    return both_cases and len(value) >= 16 and 4 * len(changes) >= len(value)


def whole(_data: bytes, start: int, end: int) -> Span:
    return start, end


def literal(data: bytes, start: int, end: int) -> Span | None:
    return (start, end) if is_literal(data[start:end]) else None


def random(data: bytes, start: int, end: int) -> Span | None:
    return literal(data, start, end) if looks_random(data[start:end]) else None


def generated(data: bytes, start: int, end: int) -> Span | None:
    return literal(data, start, end) if looks_generated(data[start:end]) else None


def value_pattern(data: bytes, at: int, bare: bytes = _BARE_VALUE) -> re.Pattern[bytes]:
    """Return the pattern whose group 1 is the value that starts at `at`, without its quotes."""
    quote = regex(rb"[bruNE@$]?(\\{0,7})([\"'`])").match(data, at)
    return _quoted_value(len(quote[1]), quote[2]) if quote else regex(bare)


def whole_value(data: bytes, start: re.Match[bytes]) -> Span | None:
    """A value is judged by its start, and read to its end only once it is taken for a secret."""
    found = start.re.match(data, start.start()) if is_literal(start[1]) else None
    return found.span(1) if found else None


@cache
def _quoted_value(depth: int, quote: bytes) -> re.Pattern[bytes]:
    """Each level of JSON inside a string doubles the backslashes, and adds one before a quote."""
    mark = rb"\\{%d}%b" % (depth, quote)
    escape = rb"\\{%d}" % (depth + 1)
    body = rb"((?:%b(?:%b|%b)|(?!%b).)*+)" % (escape, escape, mark, mark)
    return re.compile(rb"[bruNE@$]?(?:(?:%b){3}|%b)%b" % (mark, mark, body))
