"""Headless Chromium, and the README's picture: run `python -m support.browser` from `tests/`."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from rematch_core.testing.sandbox import Sandbox
from support.places import PROJECT

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_QUIET = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update "
    "--disable-sync"
)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET.split())
        yield browser
        browser.close()


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        sandbox = Sandbox(Path(folder))
        sandbox.run("demo", "--html", "report.html")
        page = browser.new_page(viewport={"width": 1040, "height": 800})
        page.goto((sandbox.home / "report.html").as_uri())
        last = page.locator("#entries").bounding_box()
        clip = {"x": 0, "y": 0, "width": 1040, "height": last["y"] + last["height"] + 14}
        page.screenshot(path=PROJECT / "docs" / "guide" / "report.png", full_page=True, clip=clip)


if __name__ == "__main__":
    main()
