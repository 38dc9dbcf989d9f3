"""The tidy pages: suggestions, refused writes, importance, pruning, shelves, and entries made skills."""

from contextlib import suppress
from functools import partial

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.errors import Invalid, Refusal
from hermes_web.hermes.entries import DELIMITER
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.pages import forms, responses, writes
from hermes_web.pages.request import Request
from hermes_web.recall import embeddings
from hermes_web.upkeep.tidy import dismissals, plans, refused, rules, survey
from memory import queries, service, stores


class ApplyForm(forms.Form):
    option = forms.TextList()


class SuggestionForm(forms.Form):
    id = forms.Text()


class AddRefusedForm(forms.Form):
    to = forms.Text()


class PruneForm(forms.Form):
    aggressive = forms.Flag("1")
    choose = forms.TextList()
    offered = forms.TextList()
    """The entries that were shown ticked. Those not in `choose` were unticked."""


class ShelfForm(forms.Form):
    name = forms.Text()


class ToSkillForm(forms.Form):
    name = forms.Text(default=None)
    description = forms.Text(default=None)


@require_safe
def index(request: Request) -> HttpResponse:
    taken = survey.take_survey(request.workspace)
    context = {"survey": taken, "delimiter": len(DELIMITER), "nearly_full": queries.NEARLY_FULL}
    context["meaning"] = embeddings.status(request.workspace)
    try:
        context["suggestions"] = rules.find_suggestions(taken)
    except Refusal as refusal:  # Pruning, the way out, must stay in reach.
        context["refusal"] = refusal
    with suppress(Refusal):  # The survey already says why conversations cannot be read.
        context["refused"] = refused.find(request.workspace)
    return render(request, "tidy/index.html", context)


@require_POST
def apply(request: Request) -> HttpResponse:
    """Apply the chosen options of the open suggestions."""
    form = ApplyForm.from_body(request)
    taken = survey.take_survey(request.workspace)
    return _save(request, plans.tidy(taken, rules.find_suggestions(taken).open, form.option))


@require_POST
def dismiss(request: Request) -> HttpResponse:
    return _save(request, plans.dismiss(request.workspace, SuggestionForm.from_body(request).id))


@require_POST
def bring_back(request: Request) -> HttpResponse:
    """Show a dismissed suggestion again."""
    return _save(request, dismissals.undismiss(request.workspace, SuggestionForm.from_body(request).id))


@require_POST
def add_refused(request: Request, write_id: str) -> HttpResponse:
    """Add an entry that Hermes refused for lack of room."""
    workspace, to = request.workspace, AddRefusedForm.from_body(request).to
    plan = refused.add(workspace, write_id, stores.find(workspace.home, to) if to else None)
    writes.apply(request, plan)
    return responses.refresh(request, reverse("tidy:index"))


@require_safe
def importance_page(request: Request) -> HttpResponse:
    taken = survey.take_survey(request.workspace)
    ranked = sorted(taken.items, key=lambda item: item.importance.score)
    columns = [(file, [item for item in ranked if item.store == file.store]) for file in taken.files]
    return render(request, "tidy/importance.html", {"survey": taken, "columns": columns})


@require_http_methods(["GET", "POST"])
def prune_file(request: Request, store: str) -> HttpResponse:
    """Preview which entries would go to a shelf, and move them once confirmed."""
    taken, aggressive = survey.take_survey(request.workspace), PruneForm.from_query(request).aggressive
    choose = partial(plans.prune, taken, stores.find(request.workspace.home, store), aggressive=aggressive)
    pruning, form, refusal = choose(), PruneForm.from_body(request), None
    chosen, kept = form.choose, [key for key in form.offered if key not in form.choose]
    if request.method == "POST":
        try:
            writes.require_confirmation(request, store, pruning.shown)
            if not (decided := choose(chosen=chosen, kept=kept)).pruned:
                raise Invalid(msg("Tick the entries that may go."))
            return _save(request, decided.plan)
        except Refusal as error:
            refusal = error
    context = {"survey": taken, "pruning": pruning, "aggressive": aggressive, "chosen": chosen, "kept": kept}
    context["confirmation"] = writes.confirmation_token(request, store, pruning.shown)
    return responses.render_form(request, "tidy/prune.html", context, refusal)


@require_http_methods(["GET", "POST"])
def list_shelves(request: Request) -> HttpResponse:
    """List the shelves, and create one."""
    name, refusal = ShelfForm.from_body(request).name, None
    if request.method == "POST":
        try:
            writes.apply(request, plans.create_shelf(request.workspace, name))
            return responses.navigate(request, reverse("tidy:shelves"))
        except Refusal as refused:
            refusal = refused
    files = [file for file in queries.read_all(request.workspace) if file.store.is_shelf]
    return responses.render_form(request, "tidy/shelves.html", {"files": files, "name": name}, refusal)


@require_POST
def remove_shelf(request: Request, store: str) -> HttpResponse:
    writes.apply(request, plans.remove_shelf(request.workspace, stores.find(request.workspace.home, store)))
    return responses.navigate(request, reverse("tidy:shelves"))


@require_http_methods(["GET", "POST"])
def make_skill(request: Request, store: str, entry_id: str) -> HttpResponse:
    form = ToSkillForm.from_body(request)
    workspace, refusal = request.workspace, None
    found = stores.find(workspace.home, store)
    text = queries.match(found, service.read_for_edit(workspace, found)[1], entry_id)
    name = plans.default_skill_name(text) if form.name is None else form.name
    description = plans.default_skill_description(text) if form.description is None else form.description
    if request.method == "POST":
        try:
            plan = plans.convert_to_skill(workspace, found, entry_id, name, description)
            writes.apply(request, plan)
            return responses.navigate(request, reverse("tidy:index"))
        except Refusal as refused:
            refusal = refused
    context = {"store": found, "text": text, "name": name, "description": description}
    return responses.render_form(request, "tidy/to_skill.html", context, refusal)


def _save(request: Request, plan: Plan) -> HttpResponse:
    writes.apply(request, plan)
    return responses.refresh(request, reverse("tidy:index"))


app_name = "tidy"
urlpatterns = [
    path("tidy/", index, name="index"),
    path("tidy/apply", apply, name="apply"),
    path("tidy/dismiss", dismiss, name="dismiss"),
    path("tidy/bring-back", bring_back, name="bring_back"),
    path("tidy/refused/<write_id>/add", add_refused, name="add_refused"),
    path("tidy/importance/", importance_page, name="importance"),
    path("tidy/prune/<store>/", prune_file, name="prune"),
    path("tidy/shelves/", list_shelves, name="shelves"),
    path("tidy/shelves/<store>/remove", remove_shelf, name="remove_shelf"),
    path("tidy/to-skill/<store>/<entry_id>/", make_skill, name="to_skill"),
]
