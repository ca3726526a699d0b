"""Users of macOS and Windows need no compiler."""

import sys

import pytest

from support.places import PROJECT

UV_PIP = [sys.executable, "-m", "uv", "pip"]
MACS = ["aarch64-apple-darwin", "x86_64-apple-darwin"]


def install_wheels(sandbox, run, requirements, platform, python, status=0):
    """Installers take the newest version even if it has no wheel, so choose first, then look."""
    target = ["--python-platform", platform, "--python-version", python]
    chosen = sandbox.folder / "chosen.txt"
    run(*UV_PIP, "compile", *target, requirements, "--output-file", chosen)
    options = ["--dry-run", "--only-binary", ":all:", "--target", sandbox.folder / "packages"]
    return run(*UV_PIP, "install", *target, *options, "--requirements", chosen, status=status)


@pytest.mark.parametrize("python", ["3.11", "3.13", "3.14"])
@pytest.mark.parametrize("platform", [*MACS, "x86_64-pc-windows-msvc"])
def test_every_dependency_resolves_to_a_wheel(sandbox, run, platform, python):
    said = install_wheels(sandbox, run, PROJECT / "pyproject.toml", platform, python)
    assert "google-re2" in said


def test_that_check_finds_a_release_with_no_wheel_for_macos_13(sandbox, run):
    requirements = sandbox.folder / "requirements.txt"
    requirements.write_text("google-re2==1.1.20261208")
    assert "google-re2" in install_wheels(sandbox, run, requirements, MACS[0], "3.13", status=1)
