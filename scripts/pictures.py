"""`python -m scripts.pictures` retakes the pictures in docs/images from `hermes-web demo`."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin

from playwright.sync_api import sync_playwright

from scripts.prepare_tests import system_browser

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "images"
# Text without coloured fringes makes the files smaller.
_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-lcd-text"]
# By the browser's language: each picture's name and page.
PICTURES = {
    "en": {"memory": "/memory/", "inbox": "/inbox/", "lessons": "/lessons/"},
    "zh-CN": {"memory-zh": "/memory/", "inbox-zh": "/inbox/"},
}
# The start of the link to follow first, so that the inbox shows an ordinary change in the reader's language.
_LINKS = {"inbox": "Prefers detailed answers", "inbox-zh": "喜欢喝乌龙茶"}


@contextmanager
def demo() -> Iterator[str]:
    """Serve the demo on a free port, and yield the link that signs a browser in."""
    program = Path(sys.executable).with_name("hermes-web")
    with TemporaryDirectory() as scratch:
        command = [str(program), "--data-dir", scratch, "demo", "--no-open", "--port", "0", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
            try:
                assert server.stdout
                answer = ""
                for line in server.stdout:
                    answer += line
                    if line.startswith("}"):
                        break
                yield json.loads(answer)["url"]
            finally:
                server.terminate()


def main() -> None:
    with demo() as link, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=system_browser(), args=_FLAGS)
        for locale, pictures in PICTURES.items():
            page = browser.new_page(locale=locale, viewport={"width": 1180, "height": 640})
            page.goto(link)
            for name, path in pictures.items():
                page.goto(urljoin(link, path))
                if name in _LINKS:
                    page.get_by_role("link", name=_LINKS[name]).first.click()
                # The first start indexes in the background, and pages fill in as it ends.
                page.wait_for_timeout(3000)
                page.screenshot(path=FOLDER / f"{name}.png")


if __name__ == "__main__":
    main()
