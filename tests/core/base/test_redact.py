import json
import sysconfig
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rematch_core.base.redact import find_secrets, names_credential_file, redact

# Made-up secrets are put together here so that no scanner finds one in this file.
RANDOM = "q7Zk" + "2Lw9" + "Xv4B" + "n8Rt"
WEAK = "hunter" + "2x9"
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
TOKENS = [
    ("Anthropic key", "sk-" + "ant-api03-" + RANDOM * 4),
    ("OpenAI key", "sk-" + "proj-" + RANDOM * 3),
    ("OpenAI key", "sk-" + RANDOM * 3),
    ("AWS key id", "AK" + "IA" + RANDOM.upper()),
    ("GitHub token", "gh" + "p_" + RANDOM * 2 + "abcd"),
    ("GitHub token", "github" + "_pat_" + RANDOM + "_" + RANDOM * 3),
    ("GitLab token", "gl" + "pat-" + RANDOM + "abcd"),
    ("Slack token", "xo" + "xb-1234-5678-" + RANDOM),
    ("Google key", "AI" + "za" + RANDOM * 2 + "a-c"),
    ("Stripe key", "sk" + "_live_" + RANDOM * 2),
    ("npm token", "npm" + "_" + RANDOM * 2 + "abcd"),
    ("PyPI token", "pypi" + "-AgEI" + RANDOM * 4),
    ("Hugging Face token", "hf" + "_" + RANDOM * 2 + "ab"),
    ("SendGrid key", "SG" + f".{RANDOM}.{RANDOM * 2}"),
    ("JSON web token", "ey" + f"J{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
]
# § stands for the secret.
PASSWORD_PLACES = [
    "postgres://app:§@db.example.com/app",
    "redis://:§@cache:6379",
    "curl -s -u admin:§ https://example.com",
    "mysql -u root -p§ app",
    "tool --password § --verbose",
    "tool --db-password=§",
    "export DB_PASSWORD=§",
    "PGPASSWORD=§ psql",
    "DB_PASS='§'",
    "db:\n  password: §\n  port: 1",
    '{"password": "§", "user": "me"}',
    'password = "§"',
    'password: str = "§"',
    "connect(password='§', port=1)",
    "config['password'] = '§'",
    "'password' => '§',",
    "- name: DB_PASSWORD\n  value: §",
    "Server=db;Password=§;Database=app",
    "<password>§</password>",
    "CREATE USER a WITH PASSWORD '§';",
    ".env:3:FOO=§",
    "web/.env.local-4-FOO=§",
    "C:\\app\\.env:FOO=§",
]
TOKEN_PLACES = [
    "my password is §.",
    "the API key for staging is §, thanks",
    "tool --token=§",
    "https://example.com/a?access_token=§&page=2",
    "https://example.com/a?x=1&sig=§",
    "https://§@example.com/a.git",
    "https://hooks.slack" + ".com/services/§",
    "curl -H 'Authorization: Bearer §' example.com",
    '{"Authorization": "Basic §"}',
    "Cookie: §",
    "x-api-key: §",
    "aws_secret_access_key = §",
    "STRIPE_KEY=§",
    "//registry.example.com/:_authToken=§",
    "token: §",
    "const apiKey = `§`;",
    "machine example.com login me password §",
]
CLEAN = [
    "max_tokens=4096",
    "token = get_token()",
    "password: str",
    "def login(password: str | None = None, token: Token = DEFAULT):",
    "connect(password=password, api_key=key2)",
    "self.password = password",
    "password = args.password",
    "password: SecretStr",
    "if password == other1:",
    "echo $GITHUB_TOKEN",
    "GITHUB_TOKEN=$GITHUB_TOKEN",
    "token: ${{ secrets.X }}",
    'password: "{{ db_password }}"',
    "API_KEY=<your-key>",
    "API_KEY=your_api_key_here",
    "API_KEY=\nOTHER=1",
    'api_key = os.environ["KEY"]',
    "apiKey: process.env.API_KEY,",
    "secret = base64.b64decode(raw)",
    "def load(path, password=None):",
    'print(f"password={password!r}")',
    "client_secret: env.AUTH0_SECRET_ID,",
    "def seek(cookie, whence=0):",
    "token = sha256_digest",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "id: 64f42b5c-9da1-4e5f-9ec1-aae47ca0f4c8",
    "the token is expired",
    "the password is incorrect",
    "Enter password: then press return",
    '"password": "Enter your password"',
    'input("Password: ") or print("none")',
    "use the --password flag",
    "id-token: write",
    "PWD=/home/me OLDPWD=/tmp",
    "https://example.com:8080/a@b",
    "postgres://user:${PASSWORD}@db",
    "Authorization: Bearer $TOKEN",
    "docker run -u 1000:1000 image",
    "task-" + "abcdefghijklmnopqrstuvwxyz",
    ".env: No such file or directory",
    ".env.example:3:FOO=bar",
    f'if line == "{BEGIN}":\n    return parse(line)',
]


@pytest.mark.parametrize(("kind", "token"), TOKENS, ids=[kind for kind, _ in TOKENS])
def test_provider_tokens_are_named_and_removed(kind, token):
    assert redact(f"é\nuse {token} now") == "é\nuse [REDACTED] now"
    assert redact(json.dumps(f"a\n{token}")) == '"a\\n[REDACTED]"'
    assert find_secrets(f"é\nTOKEN={token}\n\n{token}") == [(kind, 2), (kind, 4)]


@pytest.mark.parametrize(
    "secret", [WEAK, RANDOM, "sword" + "fish", "p@" + "ss!w0rd", "correct" + "_horse"]
)
@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_passwords_go_and_their_surroundings_stay(place, secret):
    assert redact(place.replace("§", secret)) == place.replace("§", "[REDACTED]")


@pytest.mark.parametrize("place", TOKEN_PLACES)
def test_tokens_go_and_their_surroundings_stay(place):
    secret = f"sid={RANDOM}; b=2" if place.startswith("Cookie") else RANDOM * 2
    assert redact(place.replace("§", secret)) == place.replace("§", "[REDACTED]")


@pytest.mark.parametrize("depth", range(3))
@pytest.mark.parametrize("secret", [WEAK, f'a"{WEAK}', "two " + "words", RANDOM * 40])
def test_json_inside_json_stays_json(secret, depth):
    text = {"password": secret, "n": "x"}
    expected = {"password": "[REDACTED]", "n": "x"}
    for _ in range(depth + 1):
        text = json.dumps(text)
        expected = json.dumps(expected)
    assert redact(text) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", "\n    ", "\n+", "\n  12\t", " "])
@pytest.mark.parametrize("tail", [["Zz9=", END], []])
def test_private_keys_go_even_when_cut_short(newline, tail):
    result = redact(newline.join(["before", BEGIN, RANDOM * 4, RANDOM * 4, *tail]) + "\nand after")
    assert result.startswith("before")
    assert result.endswith("[REDACTED]\nand after")
    assert RANDOM not in result
    assert "Zz9" not in result


@pytest.mark.parametrize("text", CLEAN)
def test_ordinary_text_stays(text):
    assert redact(text) == text
    assert find_secrets(text) == []


@pytest.mark.parametrize(
    "module", ["tokenize", "netrc", "getpass", "shlex", "ftplib", "secrets", "http/cookiejar"]
)
def test_code_about_secrets_holds_none(module):
    assert (
        find_secrets(Path(sysconfig.get_path("stdlib"), f"{module}.py").read_text(encoding="utf-8"))
        == []
    )


def test_lone_surrogates_are_replaced():
    assert redact(f"a\ud83d 😀 password={WEAK}") == "a\ufffd 😀 password=[REDACTED]"
    assert find_secrets(f"\udc00\npassword={WEAK}") == [("password", 2)]


def test_every_one_of_many_hits_is_removed():
    assert redact(f"password={WEAK} " * 5000) == "password=[REDACTED] " * 5000


PIECES = [
    *" \n\"'\\=:@,;é\ud83d",
    "password",
    "token",
    "://",
    ".env:",
    "Cookie: ",
    WEAK,
    RANDOM,
    BEGIN,
    "[REDACTED]",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES + [token for _, token in TOKENS]), max_size=14).map("".join))
def test_redacting_twice_changes_nothing(text):
    once = redact(text)
    assert redact(once) == once
    assert find_secrets(once) == []


@pytest.mark.parametrize(
    "text",
    [
        ".env",
        "cat web/.env.local",
        "**/.env*",
        "diff .env.example .env",
        "source .env;",
        "~/.ssh/id_rsa",
        "*.pem",
    ]
    + [
        "certs/a.key",
        "cat a.key",
        "*.key",
        "~/.netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".git-credentials",
    ]
    + [
        "C:\\Users\\a\\.aws\\credentials",
        "~/.kube/config",
        ".docker/config.json",
        "~/.config/gh/hosts.yml",
    ]
    + [
        "~/.codex/auth.json",
        "~/.claude/.credentials.json",
        "k8s/secrets.yaml",
        "--env-file=.env",
        "\ud83d .ENV",
    ]
    + ["config/app.env", "next.js/.env", "/a/b.example/x.key", "~/.cargo/credentials.toml"],
    ids=ascii,
)
def test_credential_files_are_recognised(text):
    assert names_credential_file(text)


@pytest.mark.parametrize(
    "text",
    [
        ".env.example",
        "cat .env.local.sample",
        "process.env",
        "process.env.KEY",
        "import.meta.env",
        "id_rsa.pub",
    ]
    + [
        "grep event.key src",
        "jq .key",
        ".venv/bin",
        ".env/bin/python",
        "secrets.py",
        "oauth.json",
        "hosts.yml",
    ]
    + [
        ".kube/config.md",
        "src/auth.json.ts",
        "environment",
        "secrets.example.yaml",
        "grep 'process\\.env' a",
    ],
)
def test_other_names_are_not_credential_files(text):
    assert not names_credential_file(text)
