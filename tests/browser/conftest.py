import os

import pytest
from playwright.sync_api import expect

from tests.browser.visitor import Visitor
from tests.launch import CHROMIUM, chromium, dashboard

expect.set_options(timeout=15_000)


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "Chromium is not on PATH, and CHROMIUM is not set"
        )
    with chromium() as running:
        yield running


@pytest.fixture(scope="package")
def sample(browser):
    with dashboard() as process:
        yield process


@pytest.fixture
def visit(browser, sample):
    """Opens pages. At the end, none may have had a fault or asked any other server for anything."""
    visitors = []

    def open_page(path="", server=sample, **options):
        visitors.append(Visitor(browser, server, path, **options))
        return visitors[-1]

    yield open_page
    for visitor in visitors:
        faults = visitor.page.get_by_text("a fault in aplens").count()
        visitor.page.context.close()
        assert (visitor.errors, visitor.foreign_requests, faults) == ([], [], 0)
