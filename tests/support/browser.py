"""Pages in a real browser."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

expect.set_options(timeout=30_000)


class Browsing:
    """Collects script errors and violations of the content security policy."""

    def __init__(self, browser):
        self.browser, self.contexts, self.errors = browser, [], []

    def open(self, server, path="/", **options):
        """`options` are Playwright's, such as `locale`, `color_scheme` and `java_script_enabled`."""
        context = self.browser.new_context(**{"viewport": {"width": 1280, "height": 900}, **options})
        self.contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._note)
        page.goto(f"{server.url}{path}{'&' if '?' in path else '?'}token={server.token}")
        return page

    def close(self):
        for context in self.contexts:
            context.close()

    def _note(self, message):
        # A refusal has a 4xx status, and a test may stop its server before its page.
        is_expected = "status of 4" in message.text or "net::ERR_" in message.text
        is_asset = "/static/" in message.location.get("url", "") and "status of 404" in message.text
        if message.type == "error" and (is_asset or not is_expected):
            self.errors.append(message.text)


def serious_violations(page):
    """What axe finds wrong with the page's accessibility."""
    violations = Axe().run(page).response["violations"]
    return [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]


def squeezed_texts(page):
    """Those that wrap in a column only a few letters wide."""
    return page.evaluate("""() => {
      const found = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) {
        const text = walker.currentNode, range = document.createRange();
        range.selectNode(text);
        const lines = new Set([...range.getClientRects()].filter((box) => box.width).map((box) => box.top));
        if (lines.size > 1 && range.getBoundingClientRect().width < 70 && !text.data.trim().includes("\\n")) {
          found.push(text.data.trim());
        }
      }
      return found;
    }""")
