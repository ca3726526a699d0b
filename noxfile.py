"""`nox` runs lint, types and tests, and needs only Python and git.

`hosts`, `latest` and `bench` also need npm.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests"]
nox.options.reuse_venv = "yes"

GROUPS = nox.project.load_toml("pyproject.toml")["dependency-groups"]
HOSTS = Path(".nox", "host-programs").absolute()
LATEST_HOSTS = Path(".nox", "latest-programs").absolute()
#: Each host's own package, then the runtime that it needs.
VERSIONS: dict[str, list[str]] = json.loads(Path("tests/hosts/versions.json").read_bytes())
NOKORI = "nokori==0.5.54"
NOKORI_FOLDER = Path(".nox", "nokori").absolute()
#: A network namespace that holds only the loopback interface.
NO_NETWORK = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
#: Later ones ask WMI for the system's version, which crashes Wine 8.
WINE_PYTHON = "3.11"
#: No installers or debugger, which wait for a click. numpy needs the C library that Python brings.
WINE_LIBRARIES = "mscoree,mshtml,winedbg.exe=;ucrtbase=n,b"
WINE_TESTS = [
    "tests/product/test_other_systems.py",
    "tests/product/test_packaging.py::test_the_demo_runs_the_loop_and_leaves_nothing_behind",
    "tests/core",
]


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
    """Installs with pip, pipx and uv, and wheels for other systems. It needs the package index."""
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
    install_hosts(session, HOSTS, VERSIONS)
    run_host_tests(session, HOSTS, *(session.posargs or ["tests/hosts"]))


@nox.session
def latest(session: nox.Session) -> None:
    """Conformance on each host's newest version. Name hosts after `--` to run only those."""
    names = session.posargs or list(VERSIONS)
    if unknown := [name for name in names if name not in VERSIONS]:
        session.error(f"No such host: {', '.join(unknown)}. There are {', '.join(VERSIONS)}.")
    session.install("-e", ".", *GROUPS["tests"])
    newest = {name: [newest_of(session, package) for package in VERSIONS[name]] for name in names}
    for name, packages in newest.items():
        session.log(f"{name}: {packages[0]}; the pin is {VERSIONS[name][0]}")
    install_hosts(session, LATEST_HOSTS, newest)
    files = [f"tests/hosts/test_{name.replace('-', '_')}.py" for name in names]
    run_host_tests(session, LATEST_HOSTS, *files, "-k", "Conformance")


@nox.session
def wine(session: nox.Session) -> None:
    """The demo, `learn`, the launcher and the core's tests, on a Windows Python under Wine."""
    for program in ("wine", "micromamba", "ld"):
        if not shutil.which(program):
            session.error(f"{program} is not on the PATH.")
    session.install("uv")
    folder = Path(session.cache_dir, "wine").absolute()
    python = folder / "python" / "python.exe"
    if not python.exists():
        places = ["--root-prefix", str(folder / "mamba"), "--prefix", str(python.parent)]
        source = ["--platform", "win-64", "--channel", "conda-forge", f"python={WINE_PYTHON}"]
        env = {"HOME": str(folder / "home")}
        session.run("micromamba", "create", "-qy", *places, *source, external=True, env=env)
        add_random_source(session, python.parent)
    target = ["--python-platform", "windows", "--python-version", WINE_PYTHON]
    target += ["--target", str(python.parent / "Lib" / "site-packages")]
    packages = ["--reinstall-package", "rematch-core", ".", *GROUPS["tests"]]
    session.run("uv", "pip", "install", "-q", *target, *packages)
    # The drive is new each time, and outside this checkout, whose repository it would belong to.
    with tempfile.TemporaryDirectory(prefix="rematch-wine-", ignore_cleanup_errors=True) as home:
        cleared = ["env", "-i", f"PATH={os.environ['PATH']}", f"HOME={home}", "LANG=C.UTF-8"]
        cleared += ["PYTHONUTF8=1", "WINEDEBUG=-all", f"WINEDLLOVERRIDES={WINE_LIBRARIES}"]
        # Python under Wine does not start unless its standard streams are pipes.
        script = 'set -o pipefail; wine winecfg -v win10; : | wine "$@" 2>&1 | cat'
        shell = ["bash", "-c", f"trap 'wineserver -k' EXIT; {script}", "bash"]
        pytest = [str(python), "-m", "pytest", "-q", "-p", "support.wine", "-p", "no:cacheprovider"]
        chosen = session.posargs or WINE_TESTS
        report = Path(home, "report.xml")
        pytest.append(f"--junitxml=Z:{report}")
        session.run(*isolation(), *cleared, *shell, *pytest, *chosen, external=True)
        if not report.exists():  # Wine exits with 0 after a crash
            session.error("The tests did not run to their end.")


@nox.session
def bench(session: nox.Session) -> None:
    """Timings beside their baselines. Name benchmarks after `--` to run only those.

    `host` also times hookify if REMATCH_TEST_HOOKIFY names that plugin's folder.
    """
    session.install(".", *GROUPS["tests"])
    install_hosts(session, HOSTS, VERSIONS)
    if isolation() and "host" in (session.posargs or ["host"]):
        install_nokori(session)
        session.env["REMATCH_TEST_NOKORI"] = str(NOKORI_FOLDER)
    with session.chdir("tests"):
        run_isolated(session, HOSTS, "-m", "benchmarks", *session.posargs)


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


def add_random_source(session: nox.Session, folder: Path) -> None:
    """Libraries written in Rust need `ProcessPrng`, which Wine 8 has under another name."""
    exports = folder / "bcryptprimitives.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    options = ["-m", "i386pep", "--shared", "--entry", "0", "-o", str(exports.with_suffix(".dll"))]
    session.run("ld", *options, str(exports), external=True)


def newest_of(session: nox.Session, pinned: str) -> str:
    name = pinned.rpartition("@")[0]
    question = ["npm", "view", f"{name}@latest", "version"]
    version = session.run(*question, external=True, silent=True, stderr=None)
    return f"{name}@{str(version).strip()}"


def install_hosts(session: nox.Session, folder: Path, versions: dict[str, list[str]]) -> None:
    """Each into a folder of its own. Their install scripts get a home of their own too."""
    for name, packages in versions.items():
        done = folder / name / "installed.json"
        if not done.exists() or json.loads(done.read_bytes()) != packages:
            options = ["--no-audit", "--no-fund", "--prefix", str(folder / name)]
            env = {
                "HOME": str(folder / "home"),
                "npm_config_userconfig": str(Path.home() / ".npmrc"),
            }
            session.run("npm", "install", *options, *packages, external=True, env=env)
            done.write_text(json.dumps(packages))


def install_nokori(session: nox.Session) -> None:
    """Into an environment and a home of its own. Only wheels, so none of its code runs."""
    session.run("python", "-m", "venv", "--without-pip", str(NOKORI_FOLDER))
    pip = ["python", "-m", "pip", "--python", str(NOKORI_FOLDER)]
    settings = os.environ.get("XDG_CONFIG_HOME", str(Path.home() / ".config"))  # for pip's index
    env = {"HOME": str(NOKORI_FOLDER / "home"), "XDG_CONFIG_HOME": settings}
    session.run(*pip, "install", "-q", "--only-binary", ":all:", NOKORI, env=env)


def run_host_tests(session: nox.Session, programs: Path, *arguments: str) -> None:
    # Codex refuses a home under /tmp, and a folder inside this checkout would belong to its
    # repository.
    scratch = Path("/var/tmp", f"rematch-hosts-{os.getpid()}")
    options = ["-q", "-n", "auto", f"--basetemp={scratch}"]
    run_isolated(session, programs, "-m", "pytest", *options, *arguments)
    shutil.rmtree(scratch, ignore_errors=True)


def isolation() -> list[str]:
    """What goes before a command to cut it off from the network, where that can be done."""
    if sys.platform != "linux":
        return []
    if subprocess.run([*NO_NETWORK, "true"], capture_output=True).returncode:
        return []
    return NO_NETWORK


def run_isolated(session: nox.Session, programs: Path, *arguments: str) -> None:
    python = [*isolation(), str(Path(session.bin, "python").absolute())]
    session.run(*python, *arguments, external=True, env={"REMATCH_TEST_HOSTS": str(programs)})
