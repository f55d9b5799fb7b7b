"""`python -m tests.installed PATH/TO/aplens`: that install opens its samples, away from the checkout."""

import sys
import tempfile

from tests.browser.visitor import Visitor
from tests.launch import chromium, dashboard

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as elsewhere,
        dashboard(command=[sys.argv[1]], cwd=elsewhere) as server,
        chromium() as browser,
    ):
        visitor = Visitor(browser, server)
        assert len(visitor.traces("curve")["101-point"]["x"]) == 101
        visitor.go("Data")
        assert visitor.page.locator(".ap-scene image").count() == 3
        visitor.press("Textbook example")
        visitor.go("Curves")
        assert visitor.readings() == ["20.10", "18.19", "19.00"]
    print(f"{sys.argv[1]} opens with its samples")
