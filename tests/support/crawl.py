"""Finding every page by following links, as a user would."""

import re
from collections import Counter, deque
from html import unescape
from urllib.parse import unquote, urljoin, urlsplit

from django.urls import is_valid_path


def crawl(client, starts=("/",), each_route=3):
    """Yields the route, address and response of a few pages of every route."""
    waiting, seen, visits = deque(starts), set(starts), Counter()
    while waiting:
        address = waiting.popleft()
        parts = urlsplit(address)
        match = is_valid_path(unquote(parts.path))
        assert match, f"No page is at {address}"
        route = match.route
        kind = (route, frozenset(re.findall(r"([\w-]+)=", parts.query)))
        if visits[kind] >= (1 if parts.query else each_route) or len(kind[1]) > 2:
            continue
        visits[kind] += 1
        response = client.get(address, follow=True)
        yield route, address, response
        if response["Content-Type"].startswith("text/html") and not response.streaming:
            for link in re.findall(r'\s(?:href|hx-get)="([/?][^"]*)', response.text):
                link = urljoin(address, unescape(link)).partition("#")[0]
                if link not in seen and not link.startswith(("/static/", "/p/")):
                    seen.add(link)
                    # A link that names what a test planted is followed first.
                    (waiting.appendleft if "planted" in link else waiting.append)(link)
        response.close()
