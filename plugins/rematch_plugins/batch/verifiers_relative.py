"""Paths that a user gives relative to some folder."""

from pathlib import PureWindowsPath


def stays_inside(path: str) -> bool:
    """By its spelling alone, with either kind of slash."""
    return not PureWindowsPath(path).anchor and ".." not in PureWindowsPath(path).parts
