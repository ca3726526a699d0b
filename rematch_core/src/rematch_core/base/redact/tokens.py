"""Secrets that their own shape gives away, and those in URLs and headers."""

from rematch_core.base.redact.rule import WINDOW, Rule, Span, regex
from rematch_core.base.redact.values import generated, literal, looks_random, random, whole

# In JSON text a token can follow the letter of an escape such as \n.
_EDGE = r"(?:\b|\\[nrt]|%3[dD]|%20|\x1b\[[0-9;]*m)"
#: Each kind's prefixes, and what follows one.
_TOKENS = (
    ("Anthropic key", r"sk-ant-", r"[\w-]{16,}"),
    ("OpenAI key", r"sk-(?:proj|svcacct|admin|or-v1)-", r"[\w-]{16,}"),
    ("OpenAI key", r"sk-", r"[A-Za-z0-9]{20}[\w-]*"),
    ("AWS key id", r"AKIA|ASIA|ABIA|ACCA", r"[A-Z0-9]{16}\b"),
    ("GitHub token", r"gh[pousr]_", r"[A-Za-z0-9]{20,}"),
    ("GitHub token", r"github_pat_", r"\w{20,}"),
    (
        "GitLab token",
        r"gl(?:pat|rt|dt|ptt|cbt|oas|ffct|ft|imt|agent|soat)-|GR1348941",
        r"[\w-]{16,}(?:\.\w\w\.\w+)?",
    ),
    ("Slack token", r"(?:xox[abcdeoprs]|xapp)-\d", r"[\w-]{8,}"),
    ("Google key", r"AIza", r"[\w-]{30,}"),
    ("Google key", r"ya29\.(?:c\.)?|GOCSPX-|1//0", r"[\w-]{20,}"),
    ("Stripe key", r"(?:[sr]k_(?:live|test|prod)|whsec)_", r"[A-Za-z0-9]{16,}"),
    ("npm token", r"npm_", r"[A-Za-z0-9]{30,}"),
    ("PyPI token", r"pypi-Ag", r"[\w-]{20,}"),
    ("Hugging Face token", r"hf_|api_org_", r"[A-Za-z0-9]{30,}"),
    ("SendGrid key", r"SG\.", r"[\w-]{16,}\.[\w-]{16,}"),
    ("JSON web token", r"eyJ", r"[\w-]{8,}\.[\w-]{8,}\.[\w.-]*"),
    ("access token", r"AGE-SECRET-KEY-|dapi|gsk_|xai-|pplx-|r8_|ntn_|sbp_", r"[A-Za-z0-9]{30,}"),
)
#: These could also start an identifier, so the rest must look random.
_PREFIXES = (
    r"do[por]_v1_|shp(?:at|ss|ca|pa)_|lin_(?:api|oauth)_|hv[sbr]\.|dckr_[po]at_|sntry[su]_|glsa_"
    r"|glc_|ATATT3|ATBB|tskey-|ops_eyJ|p8e-|AKCp|cmVmd|ABSK|bedrock-api-key-|CLOJARS_|dt0c01\."
    r"|dp\.(?:pt|st|sa|ct)\.|duffel_(?:test|live)_|EZ[AT]K|EAA[ACM]|FLWSECK|fo1_|fm[12][ar]?_"
    r"|fio-u-|eyJrIjoi|HRKU-|sha256~|pscale_(?:tkn|oauth|pw)_|PMAK-|pn[ub]_|pul-|rdme_|rubygems_"
    r"|xkeysib-|xsmtpsib-|sm_[aps]at_|shippo_(?:live|test)_|sgp_|sq0(?:atp|csp)-|sq[apu]_|LTAI"
    r"|NR(?:AK|II|AA)-|sb_secret_|lsv2_(?:pt|sk)_|tvly-|nvapi-|pcsk_|figd_|nfp_|phx_|CFPAT-|bkua_"
    r"|CCIPAT_|napi_|rnd_|sk_|sk-[a-z]{2,4}-|A3-"
)
_SHAPES = (
    r"\d{8,10}:AA[\w-]{33}",  # Telegram
    r"[MNO][\w-]{23,25}\.[GXY][\w-]{5}\.[\w-]{27,}",  # Discord
    r"[\w~.]{3}\dQ~[\w~.-]{31,}",  # Microsoft Entra
    r"\w{14}\.atlasv1\.[\w=-]{40,}",  # Terraform Cloud
    r"pat\w{14}\.[a-f0-9]{64}",  # Airtable
    r"(?:SK|key-)[a-f0-9]{32}\b",  # Twilio, Mailgun
    r"[a-f0-9]{32}-us\d\d?\b",  # Mailchimp
    r"re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}",  # Resend
)
_SHAPE_HINT = r"\d:AA|\.[GXY][\w-]{5}\.|\dQ~|\.atlasv1\.|(?:\.|SK|key-)[a-f0-9]{6}|-us\d|\bre_"
# Only lines of key material belong to it, so a block that was cut short ends too.
_PRIVATE_KEY = (
    r"-----BEGIN[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)?-----(?:\s|\\+[nr])*?"
    r"((?:(?:[\s\"',+>#:\d-]|\\+[nr\"]|\xe2\x86\x92)*"
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*"
    r"|[A-Za-z0-9+/=]{16}(?:[A-Za-z0-9+/=]|\\/)*))+"
    r"(?:(?:\n|\\+n)[A-Za-z0-9+/=]+(?:\r|\n|\\+n|$))?"
    r"(?:(?:[\w\s\"',+/=>#:]|\\+[nr\"]|\xe2\x86\x92){0,48}-----END[A-Z0-9 ]*-----)?)"
)
_HEADER = r"(?:\\*[\"']\]?[ \t]*[:=,]|[ \t]*[:=])[ \t]*\\*[\"'`]?"


def _token(data: bytes, start: int, end: int) -> Span | None:
    example = regex(rb"(?i)[\w.-]*?(?:[_-]x{12,}$|[_-]your[_-])")
    return None if example.match(data[start:end][:WINDOW]) else (start, end)


def _random_token(data: bytes, start: int, end: int) -> Span | None:
    runs = regex(rb"[A-Za-z0-9]{10,}").findall(data[start:end][:WINDOW])
    return _token(data, start, end) if any(map(looks_random, runs)) else None


RULES = (
    *(
        Rule(kind, f"{_EDGE}((?:{prefix}){rest})", _token, f"{_EDGE}(?:{prefix})")
        for kind, prefix, rest in _TOKENS
    ),
    Rule(
        "access token",
        rf"{_EDGE}((?:{_PREFIXES})[\w=+/.-]{{15,}}[\w=])",
        _random_token,
        _PREFIXES,
    ),
    Rule("access token", f"{_EDGE}({'|'.join(_SHAPES)})", _random_token, _SHAPE_HINT),
    Rule("access token", r"/bot(\d{8,10}:[\w-]{30,})", _token, r"/bot\d"),
    Rule("access token", r"^\s*([\w+][\w+/-]{31,}=*)\s*$", generated, r"^\s*[\w+/-]+=*\s*$"),
    Rule("private key", _PRIVATE_KEY, whole, "PRIVATE KEY"),
    Rule("private key", r"Private-Lines: \d+\s+((?:[\w+/=]{16,}\s*)+)", whole, "Private-Lines"),
    Rule(
        "private key",
        r"(LS0tLS1CRUdJTi[\w+/]{0,16}(?:BQUklW|UFJJVkFU|SSVZBVE)[\w+/=]+)",
        whole,
        "LS0tLS1C",
    ),
    Rule(
        "password hash",
        r"(\$(?:2[aby]|[156y]|apr1|argon2i?d?|scrypt)\$[\w$=,./+]{24,})",
        random,
        r"\$\w{1,8}\$",
    ),
    Rule(
        "Slack webhook",
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{16,})",
        _token,
        r"hooks\.slack",
    ),
    Rule("Discord webhook", r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{16,})", _token),
    Rule("Teams webhook", r"webhook\.office\.com/webhookb2/([\w@/-]{16,})", _token),
    Rule("password in a URL", r"://[^\s/:\"'<>\[]*:([^\s/\"'<>]+)@", literal, r"://[^\s/]*@"),
    Rule("password in a URL", r"\w:([^\s:\"']+)@(?:tcp|unix)\(", literal, r"@(?:tcp|unix)\("),
    Rule("password in a URL", r"jdbc:oracle:\w+:\w+/([^\s@]+)@", literal),
    Rule("token in a URL", r"://([\w-]{20,})(?::|:x-oauth-basic)?@", random, r"://[^\s/]*@"),
    Rule(
        "token in a URL",
        r"[?&](?i:key|sig|auth|code|jwt|[\w-]*signature)=([\w%.~+/=-]{16,})",
        random,
        r"(?i)[?&](?:key|sig|auth|code|jwt)=|signature=",
    ),
    Rule(
        "authorization header",
        rf"(?i:authorization{_HEADER}(?:bearer|basic|token|bot|api-?key|key"
        rf"|ssws) +)([\w.~+/=:-]{{6,}})",
        literal,
        "(?i)authorization",
    ),
    Rule("authorization header", r"\b[Bb]earer +([\w.~+/=-]{16,})", random, "earer "),
    Rule(
        "cookie",
        rf"(?:(?i:\bcookie){_HEADER}|--cookie[ =][\"']?)([\w.-]+=[^\s\"'\\;]+"
        r"(?:; ?[\w.-]+=[^\s\"'\\;]*)*)",
        literal,
        "(?i)cookie",
    ),
)
