import contextlib
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

# The first is the same engine with no window around it, which costs more to draw than our pages do.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")


@contextlib.contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if not program and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program or "chromium", args=["--disable-gpu"])
        yield browser
        browser.close()
