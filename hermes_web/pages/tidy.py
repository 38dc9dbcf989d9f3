"""The tidy pages: suggestions, refused writes, importance, pruning, shelves, and entries made skills."""

from contextlib import suppress
from dataclasses import replace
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
from hermes_web.text import merging, secrets
from hermes_web.timeline import differences
from hermes_web.upkeep.tidy import dismissals, plans, refused, replacing, rules, survey
from memory import expiry, queries, recall, service, stores


class ApplyForm(forms.Form):
    option = forms.TextList()


class SuggestionForm(forms.Form):
    id = forms.Text()


class RewriteForm(forms.Form):
    id = forms.Text()
    entry = forms.TextList()
    """The entries that the card showed."""
    text = forms.Text()


class ExpiryForm(forms.Form):
    day = forms.Text(default=None)
    clear = forms.Flag("1")


class ReplaceForm(forms.Form):
    old = forms.Text(strip=True)
    new = forms.Text(strip=True)
    file = forms.TextList()
    listed_for = forms.Text()
    """The old value for which the files were ticked."""
    apply = forms.Flag("1")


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
def rewrite(request: Request) -> HttpResponse:
    """Save the wording typed on a card: an entry brought up to date, or several merged."""
    form, taken = RewriteForm.from_body(request), survey.take_survey(request.workspace)
    writes.apply(request, *plans.rewrite(taken, plans.find_rewritable(taken, form.id, form.entry), form.text))
    return responses.refresh(request, reverse("tidy:index"))


@require_POST
def list_dropped(request: Request) -> HttpResponse:
    """Show the details that a merged text drops, as it is typed."""
    form, workspace = RewriteForm.from_body(request), request.workspace
    files = [queries.read(workspace, s) for s in stores.all_stores(workspace.home) if not s.is_shelf]
    texts = [secrets.mask(e.text) for file in files for e in file.entries if e.id in form.entry]
    return render(request, "tidy/_dropped.html", {"dropped": merging.dropped_details(texts, form.text)})


@require_http_methods(["GET", "POST"])
def set_expiry(request: Request, store: str, entry_id: str) -> HttpResponse:
    form, workspace, refusal = ExpiryForm.from_body(request), request.workspace, None
    found = stores.find(workspace.home, store)
    text = queries.match(found, service.read_for_edit(workspace, found)[1], entry_id)
    present = expiry.by_entry_id(workspace).get(queries.entry_id(found.path, text))
    if request.method == "POST":
        try:
            if not (form.clear or form.day):
                raise Invalid(msg("Choose a date."))
            day = None if form.clear else expiry.parse_day(form.day)
            writes.apply(request, expiry.set_expiry(workspace, found, entry_id, day))
            recall.try_to_publish(workspace)
            return responses.navigate(request, f"{reverse('memory:index')}#entry-{entry_id}")
        except Refusal as refused:
            refusal = refused
    context = {"text": text, "present": present, "day": form.day or str(present or "")}
    return responses.render_form(request, "tidy/expiry.html", context, refusal)


@require_http_methods(["GET", "POST"])
def replace_everywhere(request: Request) -> HttpResponse:
    """Preview replacing a value in every file, and do it once confirmed."""
    form, workspace = ReplaceForm.from_request(request), request.workspace
    context: dict[str, object] = {"old": form.old, "new": form.new}
    refusal: Refusal | None = None
    if form.old or form.new or request.method == "POST":
        try:
            only = form.file if form.listed_for == form.old else None
            found = context["found"] = replacing.replace_everywhere(workspace, form.old, form.new, only)
            context["differences"] = differences.of_plan(workspace, replace(found.plan, past_limit=True))
            try:
                if form.apply and request.method == "POST":
                    writes.require_confirmation(request, found.shown)
                    writes.apply(request, found.plan, found.notes)
                    return responses.navigate(request, reverse("tidy:index"))
            finally:
                context["confirmation"] = writes.confirmation_token(request, found.shown)
        except Refusal as refused:
            refusal = refused
    return responses.render_form(request, "tidy/replace.html", context, refusal)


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
    path("tidy/rewrite", rewrite, name="rewrite"),
    path("tidy/dropped", list_dropped, name="dropped"),
    path("tidy/replace/", replace_everywhere, name="replace"),
    path("tidy/expiry/<store>/<entry_id>/", set_expiry, name="expiry"),
    path("tidy/dismiss", dismiss, name="dismiss"),
    path("tidy/bring-back", bring_back, name="bring_back"),
    path("tidy/refused/<write_id>/add", add_refused, name="add_refused"),
    path("tidy/importance/", importance_page, name="importance"),
    path("tidy/prune/<store>/", prune_file, name="prune"),
    path("tidy/shelves/", list_shelves, name="shelves"),
    path("tidy/shelves/<store>/remove", remove_shelf, name="remove_shelf"),
    path("tidy/to-skill/<store>/<entry_id>/", make_skill, name="to_skill"),
]
