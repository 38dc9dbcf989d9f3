"""Other places to keep an entry: shelves and skills."""

from django.http import HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.errors import Refusal
from hermes_web.pages import writes
from hermes_web.pages.request import Request
from hermes_web.upkeep.tidy import shelves, to_skill
from memory import queries, service, stores


@require_http_methods(["GET", "POST"])
def list_shelves(request: Request) -> HttpResponse:
    name, refusal = request.POST.get("name", ""), None
    if request.method == "POST":
        try:
            writes.apply(request, shelves.create(request.workspace, name))
            return writes.go(request, reverse("tidy:shelves"))
        except Refusal as refused:
            refusal = refused
    files = [file for file in queries.read_all(request.workspace) if file.store.is_shelf]
    return writes.form(request, "tidy/shelves.html", {"files": files, "name": name}, refusal)


@require_POST
def remove_shelf(request: Request, store: str) -> HttpResponse:
    writes.apply(request, shelves.remove(request.workspace, stores.find(request.workspace.home, store)))
    return writes.go(request, reverse("tidy:shelves"))


@require_http_methods(["GET", "POST"])
def make_skill(request: Request, store: str, entry_id: str) -> HttpResponse:
    workspace, refusal = request.workspace, None
    found = stores.find(workspace.home, store)
    text = queries.match(found, service.opened(workspace, found)[1], entry_id)
    name = request.POST.get("name", to_skill.default_name(text))
    description = request.POST.get("description", to_skill.default_description(text))
    if request.method == "POST":
        try:
            plan = to_skill.convert(workspace, found, entry_id, name, description)
            writes.apply(request, plan)
            return writes.go(request, reverse("tidy:index"))
        except Refusal as refused:
            refusal = refused
    context = {"store": found, "text": text, "name": name, "description": description}
    return writes.form(request, "tidy/to_skill.html", context, refusal)
