import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from .app import App

# Only ends a test that hangs.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "Install Chromium, or name it in CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def app(tmp_path, actor):
    app = App(tmp_path, actor)
    yield app
    app.kill()


@pytest.fixture
def visitor(browser):
    """Opens pages, each in its own profile. A script error or a breach of the policy fails the test."""
    contexts, faults = [], []

    def new_page(**options):
        contexts.append(browser.new_context(permissions=["clipboard-read"], **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        return page

    yield new_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(app, visitor):
    page = visitor()
    app.sign_in(page)
    return page
