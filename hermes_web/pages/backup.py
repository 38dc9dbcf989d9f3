"""The settings tab that makes and restores backups. Each runs as a job, one at a time for a profile."""

from contextlib import ExitStack
from pathlib import Path

from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from hermes_web.backup import archive, database, history_swap, restoring, scratch
from hermes_web.backup.archive import Created
from hermes_web.backup.restoring import Choices, Preview, Restored
from hermes_web.errors import Invalid, NotFound
from hermes_web.hermes.home import Home
from hermes_web.jobs import Job, Progress
from hermes_web.message import msg
from hermes_web.pages import forms, responses, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.text.inputs import typed_path
from sessions.space import format_bytes


class CreateForm(forms.Form):
    conversations = forms.Flag()


class OpenForm(forms.Form):
    """An uploaded backup, or the path of one on this computer."""

    file = forms.Uploads()
    path = forms.Text()


class RestoreForm(forms.Form):
    history_only = forms.Flag()
    take_history = forms.Flag()
    replace_conversations = forms.Flag()


class FollowForm(forms.Form):
    """Where the home was before it moved."""

    path = forms.Text()

    def clean_path(self) -> Path:
        return Path(self.cleaned_data["path"].replace("\0", ""))


@require_safe
def index(request: Request) -> HttpResponse:
    """Show the profile's job if there is one, and otherwise the forms that start one."""
    job = _current_job(request)
    result = job.result if job else None
    context: dict[str, object] = {"job": job}
    if isinstance(result, Created):
        context |= {
            "made": result,
            "size": format_bytes(result.size),
            "contents": archive.describe_contents(result),
        }
    elif isinstance(result, Preview):
        context |= _preview_context(request, result)
    elif job and not job.refusal:
        context["is_running"] = True
    else:
        context |= _start_context(request)
    return render(request, "backup/index.html", context)


@require_POST
def create(request: Request) -> HttpResponse:
    """Start a job that writes a backup for download."""
    workspace, conversations = request.workspace, CreateForm.from_body(request).conversations

    def work(held: ExitStack, progress: Progress) -> Created:
        file = held.enter_context(scratch.folder(workspace)) / archive.file_name(workspace)
        return archive.create(workspace, file, conversations=conversations, progress=progress)

    request.served.jobs.start(workspace.folder, work)
    return redirect("backup:index")


@require_safe
def download(request: Request, job_id: str) -> FileResponse:
    made = _job(request, job_id).result
    if not isinstance(made, Created):
        raise _job_gone()
    return FileResponse(made.file.open("rb"), as_attachment=True, content_type="application/zip")


@require_POST
def open_backup(request: Request) -> HttpResponse:
    """Start a job that reads a backup and previews its restore."""
    form = OpenForm.from_body(request)
    workspace = request.workspace
    with ExitStack() as uploaded:
        try:
            file = _given_file(request, form, uploaded)
        except Invalid as refusal:
            context = {**_start_context(request), "typed_path": form.path}
            return responses.render_form(request, "backup/index.html", context, refusal)

        def work(held: ExitStack, progress: Progress) -> Preview:
            return restoring.preview(
                workspace, held.enter_context(archive.open_backup(workspace, file, progress))
            )

        request.served.jobs.start(workspace.folder, work, uploaded.pop_all())
    return redirect("backup:index")


@require_POST
def restore(request: Request, job_id: str) -> HttpResponse:
    """Restore the opened backup, if the preview still holds for the chosen options."""
    job = _job(request, job_id)
    with job.in_use:
        if job.ended.is_set() or not isinstance(job.result, Preview):
            raise _job_gone()
        job.result = restoring.preview(request.workspace, job.result.backup)
        if stale := writes.check_confirmation(request, job.result.shown(_choices(request))):
            context = {"job": job, **_preview_context(request, job.result)}
            return responses.render_form(request, "backup/index.html", context, stale)
        try:
            restored = restoring.restore(request.workspace, job.result, _choices(request))
        finally:
            if not job.result.backup.ledger.path.exists():  # Its history has been taken.
                job.ended.set()
    job.end()
    toasts.success(request, msg("The backup is restored."), restored.change)
    return _to_history(request, restored)


@require_POST
def discard(request: Request, job_id: str) -> HttpResponse:
    """End the job and delete its files."""
    if (job := request.served.jobs.current(request.workspace.folder)) and job.id == job_id:
        job.end()
    return redirect("backup:index")


@require_POST
def follow(request: Request) -> HttpResponse:
    """Attach the history that this home had at another path."""
    aside = history_swap.follow_move(request.workspace, Home(FollowForm.from_body(request).path))
    toasts.success(request, msg("The history has followed the home."))
    return _to_history(request, Restored(None, aside, None))


def _start_context(request: Request) -> dict[str, object]:
    size = database.size(request.workspace.home)
    return {
        "database_size": size and format_bytes(size),
        "homeless": list(history_swap.orphaned_histories(request.workspace)),
    }


def _preview_context(request: Request, seen: Preview) -> dict[str, object]:
    choices = _choices(request)
    outcomes = (restoring.describe_files, restoring.describe_history, restoring.describe_conversations)
    return {
        "seen": seen,
        "chosen": choices,
        "outcomes": [outcome(seen, choices) for outcome in outcomes],
        "confirmation": writes.confirmation_token(request, seen.shown(choices)),
    }


def _choices(request: Request) -> Choices:
    form = RestoreForm.from_request(request)
    return Choices(form.history_only, form.take_history, form.replace_conversations)


def _given_file(request: Request, form: forms.Values, held: ExitStack) -> Path:
    """Return the backup's path. An upload is copied to a folder that lasts as long as `held`."""
    if form.file:
        file = held.enter_context(scratch.folder(request.workspace)) / "upload.zip"
        with file.open("wb") as copy:
            copy.writelines(form.file[-1].chunks())
        return file
    typed = typed_path(form.path)
    file = Path.home() / typed[2:] if typed.startswith("~/") else Path(typed)
    if not file.is_absolute():
        raise Invalid(msg("Choose a backup file, or give its full path."))
    return file


def _current_job(request: Request) -> Job | None:
    """Return the profile's job. One whose files are gone, since a forget deletes them, is ended."""
    job = request.served.jobs.current(request.workspace.folder)
    match job:
        case Job(result=Created(file=file)) if not file.exists():
            job.ended.set()
        case Job(result=Preview(backup=backup)) if not backup.ledger.path.exists():
            job.ended.set()
        case _:
            return job
    return None


def _job(request: Request, job_id: str) -> Job:
    if not (job := _current_job(request)) or job.id != job_id:
        raise _job_gone()
    return job


def _job_gone() -> NotFound:
    return NotFound(msg("That backup is no longer waiting here. Start again from the backup page."))


def _to_history(request: Request, restored: Restored) -> HttpResponse:
    """Show the restore's warnings and notes on the history page."""
    writes.warn(request, restored.warnings)
    for note in restoring.describe_result(restored):
        toasts.warning(request, note)
    return redirect("history:index")


app_name = "backup"
urlpatterns = [
    path("settings/backup/", index, name="index"),
    path("settings/backup/create", create, name="create"),
    path("settings/backup/open", open_backup, name="open"),
    path("settings/backup/follow", follow, name="follow"),
    path("settings/backup/<job_id>/download", download, name="download"),
    path("settings/backup/<job_id>/restore", restore, name="restore"),
    path("settings/backup/<job_id>/discard", discard, name="discard"),
]
