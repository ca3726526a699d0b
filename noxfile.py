"""`nox` runs lint, types and tests, and needs only Python and git.

`hosts` and `bench` also need npm.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests"]
nox.options.reuse_venv = "yes"

GROUPS = nox.project.load_toml("pyproject.toml")["dependency-groups"]
HOSTS = Path(".nox", "host-programs").absolute()
VERSIONS: dict[str, list[str]] = json.loads(Path("tests/hosts/versions.json").read_bytes())
#: A network namespace that holds only the loopback interface.
NO_NETWORK = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@nox.session
def lint(session: nox.Session) -> None:
    session.install(*GROUPS["lint"])
    session.install("--no-deps", "-e", ".")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports")


@nox.session
def types(session: nox.Session) -> None:
    session.install("-e", ".", *GROUPS["types"])
    session.run("mypy", *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    session.install("-e", ".", *GROUPS["tests"])
    others = [
        f"--ignore=tests/{folder}"
        for folder in ("browser", "hosts", "optional", "reliability", "routes")
    ]
    session.run("pytest", "-q", "-n", "auto", *others, *session.posargs)


@nox.session
def reliability(session: nox.Session) -> None:
    """Kills, full disks and many sessions at once.

    REMATCH_TEST_KILLS sets the kills for each command.
    """
    session.install("-e", ".", *GROUPS["tests"])
    session.run("pytest", "-q", "-n", "auto", "tests/reliability", *session.posargs)


@nox.session
def routes(session: nox.Session) -> None:
    """Installs with pip, pipx and uv, outside the checkout. It needs the package index."""
    session.install("-e", ".", *GROUPS["tests"], "pipx", "uv")
    session.run("pytest", "-q", "-n", "auto", "tests/routes", *session.posargs)


@nox.session
def browser(session: nox.Session) -> None:
    """The HTML report in headless Chromium, which must be on the PATH."""
    if not shutil.which("chromium"):
        session.error("chromium is not on the PATH.")
    session.install("-e", ".", *GROUPS["tests"], "playwright")
    session.run("pytest", "-q", "tests/browser", *session.posargs)


@nox.session
def hosts(session: nox.Session) -> None:
    """The adapters inside the real, pinned hosts, against a scripted model on loopback."""
    session.install("-e", ".", *GROUPS["tests"])
    install_hosts(session, *VERSIONS)
    # Codex refuses a home under /tmp, and a folder inside this checkout would belong to its
    # repository.
    scratch = Path("/var/tmp", f"rematch-hosts-{os.getpid()}")
    options = ["-q", "-n", "auto", f"--basetemp={scratch}"]
    run_isolated(session, "-m", "pytest", *options, *(session.posargs or ["tests/hosts"]))
    shutil.rmtree(scratch, ignore_errors=True)


@nox.session
def bench(session: nox.Session) -> None:
    """Timings beside their baselines. Name benchmarks after `--` to run only those."""
    session.install(".", *GROUPS["tests"])
    install_hosts(session, *VERSIONS)
    with session.chdir("tests"):
        run_isolated(session, "-m", "benchmarks", *session.posargs)


@nox.session
def fuzz(session: nox.Session) -> None:
    """Mutated input for the history readers, the entry loader and the session child."""
    session.install("-e", ".", *GROUPS["tests"])
    session.run("pytest", "-q", "-n", "auto", "tests/optional/test_fuzz.py", *session.posargs)


@nox.session
def local_model(session: nox.Session) -> None:
    """The endpoint runner against llama.cpp and a tiny model. Needs `llama-server` on the PATH."""
    server = shutil.which("llama-server")
    weights = Path(session.cache_dir, "smollm2.gguf").absolute()
    if server is None:
        session.error(
            "llama-server is not on the PATH. conda-forge has it, in the package llama.cpp."
        )
    session.install("-e", ".", *GROUPS["tests"], "gguf", "huggingface-hub")
    if not weights.exists():
        session.run(
            "python",
            "tests/optional/make_gguf.py",
            str(weights),
            env={"HF_HOME": str(session.cache_dir)},
        )
    env = {"REMATCH_TEST_GGUF": str(weights), "REMATCH_TEST_LLAMA_SERVER": server}
    session.run("pytest", "-s", "tests/optional/test_local_model.py", *session.posargs, env=env)


@nox.session
def embeddings(session: nox.Session) -> None:
    """The embeddings plugin with its real model, which it downloads."""
    session.install("-e", ".[embeddings]", *GROUPS["tests"])
    session.run(
        "pytest",
        "-q",
        "tests/optional/test_real_embeddings.py",
        env={"REMATCH_TEST_EMBEDDINGS": "1"},
    )


@nox.session
def spark(session: nox.Session) -> None:
    """The lake of 200 simulated machines, in Spark and DuckDB. Needs Java 17 or later."""
    if not shutil.which("java"):
        session.error("java is not on the PATH.")
    session.install("-e", ".", *GROUPS["tests"], "pyspark")
    session.run("pytest", "-s", "tests/optional/test_spark.py", *session.posargs)


def install_hosts(session: nox.Session, *names: str) -> None:
    """Each into a folder of its own. Their install scripts get a home of their own too."""
    for name in names:
        done = HOSTS / name / "installed.json"
        if not done.exists() or json.loads(done.read_bytes()) != VERSIONS[name]:
            options = ["--no-audit", "--no-fund", "--prefix", str(HOSTS / name)]
            env = {
                "HOME": str(HOSTS / "home"),
                "npm_config_userconfig": str(Path.home() / ".npmrc"),
            }
            session.run("npm", "install", *options, *VERSIONS[name], external=True, env=env)
            done.write_text(json.dumps(VERSIONS[name]))


def run_isolated(session: nox.Session, *arguments: str) -> None:
    isolated = (
        sys.platform == "linux"
        and subprocess.run([*NO_NETWORK, "true"], capture_output=True).returncode == 0
    )
    python = [*(NO_NETWORK if isolated else []), str(Path(session.bin, "python").absolute())]
    session.run(*python, *arguments, external=True, env={"REMATCH_TEST_HOSTS": str(HOSTS)})
