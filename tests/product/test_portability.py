"""What can be known about Windows and macOS from any system."""

import re
import subprocess
import sys
from pathlib import Path

from support.places import PROJECT

PACKAGES = [*PROJECT.glob("rematch_core/src/rematch_*"), *PROJECT.glob("*plugins/**/rematch_*/")]

#: Imports the modules named on standard input, while denying ours the modules that Windows lacks.
AS_ON_WINDOWS = """
import builtins, importlib, sys

POSIX_ONLY = "crypt curses fcntl grp posix pty pwd readline resource syslog termios tty".split()
real_import = builtins.__import__

def guarded_import(name, globals=None, *rest, **options):
    # Libraries choose by sys.platform, and so are right to import these here.
    if name in POSIX_ONLY and (globals or {}).get("__name__", "").startswith("rematch_"):
        raise ImportError(f"{globals['__name__']} imports {name}, which Windows lacks")
    return real_import(name, globals, *rest, **options)

builtins.__import__ = guarded_import
for name in sys.stdin.read().split():
    importlib.import_module(name)
"""


def import_as_on_windows(sandbox, modules, *options):
    command = [sys.executable, *options, "-c", AS_ON_WINDOWS]
    return subprocess.run(
        command, input="\n".join(modules), env=sandbox.env, capture_output=True, text=True
    )


def test_no_module_imports_what_only_posix_has(sandbox):
    files = [path.relative_to(top.parent) for top in PACKAGES for path in top.rglob("*.py")]
    files.remove(Path("rematch_core/__main__.py"))
    files.remove(Path("rematch_harness_kit/relay_client.py"))  # only the POSIX launcher runs it
    modules = [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in files]
    assert {"rematch_core.cli", "rematch_core.session.live", "rematch_pi.plugin"} <= set(modules)
    done = import_as_on_windows(sandbox, modules, "-I")
    assert done.returncode == 0, done.stderr


def test_that_check_can_fail(sandbox):
    (sandbox.home / "rematch_locks.py").write_text("import fcntl")
    assert "rematch_locks imports fcntl" in import_as_on_windows(sandbox, ["rematch_locks"]).stderr


def test_every_file_can_be_checked_out_on_any_system():
    tops = [top for top in PROJECT.iterdir() if top.is_dir() and not top.name.startswith(".")]
    paths = [
        path.relative_to(PROJECT)
        for top in tops
        for path in top.rglob("*")
        if "__pycache__" not in path.parts
    ]
    refused = re.compile(r'[<>:"\\|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)
    assert [path for path in paths if refused.search(path.name) or len(str(path)) > 160] == []
    assert len({str(path).lower() for path in paths}) == len(paths)


def test_every_package_is_marked_as_typed():
    assert len(PACKAGES) == 10
    assert [package.name for package in PACKAGES if not (package / "py.typed").exists()] == []
