"""Changing skills: creating, editing with a live preview, moving, repairing, removing, export and import."""

import posixpath
from dataclasses import replace
from typing import ClassVar
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.errors import Invalid, NotFound, Refusal
from hermes_web.history.allowlist import MAX_FILE_BYTES
from hermes_web.history.disk import Content
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.pages import forms, responses, toasts, writes
from hermes_web.pages.request import Request, translate
from hermes_web.pages.skill_detail import (
    SkillFile,
    SkillsForm,
    document_context,
    locate,
    render_skill_page,
    text_of,
)
from hermes_web.saving import save
from hermes_web.timeline import differences
from skills import files, layout, library, queries, repair, service, sharing
from skills.sharing import Package

_MAX_PREVIEW_BYTES = 100_000
_MAX_PREVIEW_FILES = 40


class NewSkillForm(forms.Form):
    name = forms.Text()
    description = forms.Text()
    category = forms.Text()


class BulkActionForm(SkillsForm):
    verb = forms.Text()


class FilesForm(forms.Form):
    """`verb` is `add`, `rename` or `delete`. With any other, the uploaded files go into `folder`."""

    html_names: ClassVar = {"uploads": "files"}
    verb = forms.Text()
    name = forms.Text(strip=True)
    folder = forms.Text(strip=True)
    uploads = forms.Uploads()
    overwrite = forms.Checkbox()


class MoveForm(forms.Form):
    """`align` renames the folder after the skill, even if the name stays."""

    name = forms.Text(default=None)
    category = forms.Text(default=None)
    align = forms.Checkbox()
    update_jobs = forms.Checkbox()


class UploadForm(forms.Form):
    """One file, or a folder's files. A browser sends no paths with those, so skills-import.js lists them."""

    file = forms.Uploads()
    folder = forms.Uploads()
    paths = forms.TextList()


class ImportForm(forms.Form):
    """The numbers of the ticked packages, and where to put them."""

    package = forms.TextList()
    name = forms.Text(strip=True)
    category = forms.Text(strip=True)
    overwrite = forms.Checkbox()


@require_http_methods(["GET", "POST"])
def new(request: Request) -> HttpResponse:
    workspace, refusal = request.workspace, None
    draft = vars(NewSkillForm.from_request(request))
    if request.method == "POST":
        try:
            text = service.from_template(draft["name"], draft["description"], translate(service.TEMPLATE))
            plan = service.create(workspace, draft["name"], text, draft["category"])
            writes.apply(request, plan)
            return redirect("skills:edit", plan.edits[0].path.removeprefix(f"{layout.ROOT}/"))
        except Refusal as raised:
            refusal = raised
    context = {"draft": draft, "categories": sorted(library.load(workspace).categories)}
    return responses.render_form(request, "skills/new.html", context, refusal)


@require_http_methods(["GET", "POST"])
def edit(request: Request, path: str) -> HttpResponse:
    workspace = request.workspace
    if request.method == "GET":
        place = locate(request, path)
        files.target(place.skill, place.file)
        data = files.read(workspace, place.skill, place.file)
        if (text := text_of(data)) is None:
            if place.is_main and repair.plan(workspace, place.skill).edits:
                toasts.warning(request, service.not_text(place.file).message)
                return redirect("skills:repair", place.skill.path)
            raise service.not_text(place.file)
        return _render_editor(request, place, text, workspace.ledger.save_edit_base(data))
    form = forms.FileEditorForm.from_body(request)
    text, seen = form.text, form.seen
    try:
        place = locate(request, path)
    except NotFound as refusal:
        return responses.render_form(
            request, "skills/orphan.html", {"text": text, "seen": seen or ""}, refusal
        )
    try:
        writes.apply(request, service.save(workspace, place.skill, place.file, text, seen))
    except Refusal as refusal:
        return _render_editor(request, place, text, seen or "", refusal)
    return redirect(place.url)


@require_POST
def preview(request: Request, path: str) -> HttpResponse:
    """Render the editor's live preview, with the draft's problems."""
    try:
        context = _preview_context(
            request, locate(request, path), forms.FileEditorForm.from_body(request).text
        )
    except NotFound as refusal:
        context = {"failure": refusal.message}
    return render(request, "skills/_preview.html", context)


@require_POST
def bulk_action(request: Request) -> HttpResponse:
    """Apply one verb to the ticked skills. Removing leads to its preview."""
    form = BulkActionForm.from_body(request)
    found, verb = library.load(request.workspace), form.verb
    skills = [found.at(path) or found.find(path) for path in form.path]
    if not skills or verb not in service.VERBS:
        raise Invalid(msg("Tick at least one skill, then choose what to do."))
    if verb == "remove":
        chosen = urlencode({"path": [skill.path for skill in skills]}, doseq=True)
        return responses.navigate(request, f"{reverse('skills:remove')}?{chosen}")
    writes.apply(request, service.VERBS[verb](request.workspace, skills))
    return responses.refresh(request)


@require_POST
def change_files(request: Request, path: str) -> HttpResponse:
    """Add, rename, delete or upload a skill's supporting files."""
    form = FilesForm.from_body(request)
    place = locate(request, path)
    workspace, skill, verb = request.workspace, place.skill, form.verb
    name = form.name
    if verb == "add":
        writes.apply(request, service.add_file(workspace, skill, name, b""))
        return responses.navigate(request, reverse("skills:edit", args=[f"{skill.path}/{name}"]))
    if verb == "rename":
        writes.apply(request, service.rename_file(workspace, skill, place.file, name))
        return responses.navigate(request, replace(place, file=name).url)
    writes.apply(
        request,
        service.delete_file(workspace, skill, place.file)
        if verb == "delete"
        else _uploads(request, place, form),
    )
    return responses.navigate(request, replace(place, file=skill.main).url)


@require_http_methods(["GET", "POST"])
def move(request: Request, path: str) -> HttpResponse:
    """Rename a skill or change its category."""
    form = MoveForm.from_body(request)
    place, refusal = locate(request, path), None
    skill = place.skill
    draft = {
        "name": skill.name if form.name is None else form.name,
        "category": skill.category if form.category is None else form.category,
    }
    if request.method == "POST":
        try:
            name = None if draft["name"] == skill.name and not form.align else draft["name"]
            plan = service.move(
                request.workspace, skill, name, draft["category"], update_jobs=form.update_jobs
            )
            writes.apply(request, plan)
            return redirect(locate(request, skill.path).url)
        except Refusal as raised:
            refusal = raised
    context = {
        "draft": draft,
        "categories": sorted(place.library.categories),
        "jobs": ", ".join(job.name for job in service.jobs_loading(request.workspace, skill)),
        "update_jobs": form.update_jobs or request.method != "POST",
    }
    return render_skill_page(request, place, "move", context, refusal)


@require_http_methods(["GET", "POST"])
def repair_skill(request: Request, path: str) -> HttpResponse:
    place = locate(request, path)
    plan = repair.plan(request.workspace, place.skill)
    refusal = None
    if request.method == "POST" and not (refusal := writes.check_confirmation(request, plan)) and plan.edits:
        writes.apply(request, plan)
        return redirect(
            "skills:detail", posixpath.dirname(plan.edits[-1].path).removeprefix(f"{layout.ROOT}/")
        )
    found = differences.of_plan(request.workspace, plan)
    # A file in another encoding has no lines to compare, so the result is shown whole.
    converted = text_of(plan.edits[-1].data or b"") if any(file.texts is None for file in found.files) else ""
    context = {
        "differences": found,
        "converted": converted,
        "confirmation": writes.confirmation_token(request, plan),
    }
    return render_skill_page(request, place, "repair", context, refusal)


@require_http_methods(["GET", "POST"])
def remove(request: Request) -> HttpResponse:
    """Remove skills, after a preview of their files and of what depends on them."""
    workspace, found, refusal = request.workspace, library.load(request.workspace), None
    skills = [found.at(path) or found.find(path) for path in SkillsForm.from_query(request).path]
    if not skills:
        raise Invalid(msg("Tick at least one skill, then choose what to do."))
    plan = service.remove(workspace, skills)
    warnings = [warning.message for warning in save(workspace, plan, dry_run=True).warnings]
    if request.method == "POST":
        try:
            writes.require_confirmation(request, plan, warnings)
            writes.apply(request, plan)
            return redirect("skills:index")
        except Refusal as raised:
            refusal = raised
    context = {
        "skills": skills,
        "files": [edit.path for edit in plan.edits],
        "warnings": warnings,
        "confirmation": writes.confirmation_token(request, plan, warnings),
    }
    return responses.render_form(request, "skills/remove.html", context, refusal)


@require_http_methods(["GET", "POST"])
def export(request: Request, path: str) -> HttpResponse:
    """Show the files and any secret in them. Only the form on that page downloads them."""
    workspace, place, refusal = request.workspace, locate(request, path), None
    exported = sharing.export(workspace, place.skill, with_secrets=True)
    problems = sharing.secrets_in(workspace, place.skill)
    shown = place.skill.path, files.read_all(workspace, place.skill), len(problems)
    if request.method != "POST" or (refusal := writes.check_confirmation(request, shown)):
        context = {
            "exported": exported,
            "reasons": exported.left_out.values(),
            "problems": problems,
            "confirmation": writes.confirmation_token(request, shown),
        }
        return render_skill_page(request, place, "export", context, refusal)
    return responses.download(exported.data, exported.file_name, "application/zip")


@require_http_methods(["GET", "POST"])
def upload(request: Request) -> HttpResponse:
    """Keep an uploaded file or folder, and lead to its review."""
    refusal = None
    if request.method == "POST":
        try:
            return redirect(
                "skills:review", sharing.save_upload(request.workspace, _uploaded_packages(request))
            )
        except Refusal as raised:
            refusal = raised
    return responses.render_form(request, "skills/import.html", {}, refusal)


@require_http_methods(["GET", "POST"])
def review(request: Request, token: str) -> HttpResponse:
    """Show what an upload holds, and import the ticked skills."""
    workspace, refusal = request.workspace, None
    given = sharing.load_upload(workspace, token)
    form = ImportForm.from_body(request)
    name, category = form.name, form.category
    ticked = form.package if request.method == "POST" else [str(n) for n in range(len(given))]
    if request.method == "POST":
        try:
            chosen = [package for number, package in enumerate(given) if str(number) in ticked]
            if not chosen:
                raise Invalid(msg("Tick at least one skill, then choose what to do."))
            reviews = sharing.review(workspace, chosen, name, category)
            writes.apply(
                request,
                sharing.import_plan(workspace, reviews, overwrite=form.overwrite),
            )
            sharing.discard_upload(workspace, token)
            return redirect("skills:index") if reviews[1:] else redirect("skills:detail", reviews[0].path)
        except Refusal as raised:
            refusal = raised
    reviews = sharing.review(workspace, given)
    context = {
        "reviews": [(item, str(n) in ticked, _contents(item, len(given))) for n, item in enumerate(reviews)],
        "replaces": any(item.replaces for item in reviews),
        "draft": {"name": name, "category": category},
        "categories": sorted(library.load(workspace).categories),
    }
    return responses.render_form(request, "skills/review.html", context, refusal)


def _render_editor(
    request: Request, place: SkillFile, text: str, seen: str, refusal: Refusal | None = None
) -> HttpResponse:
    return render_skill_page(
        request,
        place,
        "edit",
        {"text": text, "seen": seen, **_preview_context(request, place, text)},
        refusal,
    )


def _preview_context(request: Request, place: SkillFile, text: str) -> dict[str, object]:
    """Check and render a draft. It never refuses, so the draft is shown whatever became of the file."""
    try:
        problems = queries.draft_problems(request.workspace, place.skill, place.file, text)
    except Refusal as refusal:
        return {"failure": refusal.message}
    return {"problems": problems, "document": document_context(place.file, text)}


def _uploads(request: Request, place: SkillFile, form: forms.Values) -> Plan:
    folder, overwrite = form.folder.strip("/"), form.overwrite
    edits = {}
    for file in form.uploads:
        name, data = posixpath.join(folder, file.name or ""), file.read(MAX_FILE_BYTES + 1)
        (edits[name],) = service.add_file(
            request.workspace, place.skill, name, data, overwrite=overwrite
        ).edits
    if not edits:
        raise Invalid(msg("Choose a file first."))
    return Plan(list(edits.values()))


def _uploaded_packages(request: Request) -> list[Package]:
    form = UploadForm.from_body(request)
    sent, paths = form.folder, form.paths
    if form.file:
        file = form.file[-1]
        return sharing.from_bytes(file.read(sharing.MAX_BYTES + 1), file.name or "")
    if not sent or len(sent) != len(paths):
        raise Invalid(msg("Choose a file first."))
    sharing.check_size(sum(part.size or 0 for part in sent), len(sent))
    return sharing.split_packages(zip(paths, (Content(part.read(), False) for part in sent), strict=True), "")


def _contents(item: sharing.Review, skills: int) -> list[tuple[str, Content, dict[str, object] | None]]:
    """List a package's files, the first few with their source: rendered Markdown hides where links lead."""
    shown = max(1, _MAX_PREVIEW_FILES // skills)
    return [
        (
            path,
            file,
            document_context("", text_of(file.data))
            if n < shown and len(file.data) <= _MAX_PREVIEW_BYTES
            else None,
        )
        for n, (path, file) in enumerate(item.files.items())
    ]
