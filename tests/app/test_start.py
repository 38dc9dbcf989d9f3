"""What the server loads for its first page, what it loads later, and what it lets go of."""

import gc
import re
import subprocess
import sys
import weakref
from types import SimpleNamespace

from hermes_web.app import heap
from hermes_web.pages.areas import Area
from tests.support.homes import write_entries

FIRST_PAGE = """
import sys
from wsgiref.util import setup_testing_defaults
from hermes_web.app import site, wiring
from hermes_web.pages import wsgi

with site.Site(wiring.read_options(), workers=lambda workspace: []) as served:
    served.default.ledger.catch_up()
    request = {"HTTP_AUTHORIZATION": f"Bearer {served.token}"}
    setup_testing_defaults(request)
    print(b"".join(wsgi.application(served)(request, lambda *_: None)))
print(*sys.modules, file=sys.stderr)
"""


def test_each_area_is_listed_with_its_own_name_and_index(client):
    from hermes_web.pages.urls import urlpatterns

    for area in (each for each in urlpatterns if isinstance(each, Area)):
        routes = {each.name: str(each.pattern) for each in area.url_patterns}
        assert (area.app_name, area.index) == (area.urlconf_module.app_name, routes.get("index"))


def test_the_first_page_loads_nothing_that_it_does_not_show(home):
    write_entries(home, "The user prefers tea.")
    run = subprocess.run([sys.executable, "-c", FIRST_PAGE], capture_output=True, text=True, check=True)
    unneeded = (
        r"httpx|markdown_it|memory\.providers|sessions\.search|"
        r"hermes_web\.(doctor|recall|privacy\.forget$|upkeep\.(graph|lessons|report|tidy))"
    )
    assert "MEMORY.md" in run.stdout
    assert [name for name in run.stderr.split() if re.match(unneeded, name)] == []


def test_garbage_is_freed_once_work_has_ended(monkeypatch):
    class Cycle:
        pass

    clock = SimpleNamespace(process_time=lambda: 5.0)
    monkeypatch.setattr(heap, "time", clock)
    trimmer, garbage = heap.HeapTrimmer(), Cycle()
    garbage.itself, watched = garbage, weakref.ref(garbage)
    gc.disable()
    try:
        del garbage
        trimmer.step()
        assert watched()
        trimmer.step()
        assert not watched()
    finally:
        gc.enable()
