import threading

from playwright.sync_api import expect

from hermes_web.jobs import JobRunner
from hermes_web.message import msg
from tests.support.browser import serious_violations
from tests.support.forms import submit
from tests.support.fronts import eventually

PAGE = "/settings/backup/"


def test_download_then_upload_preview_restore_and_undo(here, serve, browse, tmp_path):
    page = browse(serve(), PAGE)
    assert serious_violations(page) == []
    page.get_by_role("button", name="Make a backup").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    file = tmp_path / download.value.suggested_filename
    download.value.save_as(file)
    assert file.match("hermes-default-*.zip")
    page.get_by_role("button", name="Done").click()
    eventually(lambda: not list(here.data.glob("*/backup-*")))

    then = here.files()
    here("memory", "remove", "kettle")
    now = here.files()
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_role("button", name="Verify and preview").click()
    expect(page.locator(".change")).to_contain_text("The kettle is in the kitchen.")
    assert serious_violations(page) == []
    assert here.files() == now
    page.get_by_role("button", name="Restore", exact=True).click()
    expect(page.locator(".toast")).to_contain_text("The backup is restored.")
    assert here.files() == then
    page.locator(".toast").get_by_role("button", name="Undo").click()
    eventually(lambda: here.files() == now)


def test_a_running_server_shows_the_history_that_a_command_restored(here, archive, there, serve):
    there.write("SOUL.md", "The persona that Hermes ships.")
    server = serve("--home", there.home, "--data-dir", there.data, "serve")
    assert "Recording began" in server.get("/history/")
    there("backup", "restore", archive, "--yes")
    assert here.changes()[0]["id"] in server.get("/api/history")
    there.write("SOUL.md", "Changed afterwards.")
    eventually(lambda: "Changed" in server.get("/history/"))


def test_a_broken_file_is_explained_on_the_page(client, archive):
    archive.write_bytes(archive.read_bytes()[:-30])
    client.post(f"{PAGE}open", {"path": str(archive)})
    eventually(lambda: "cut short" in client.get(PAGE).text)
    assert client.post(f"{PAGE}open", {"path": "relative.zip"}).status_code == 400
    assert client.post(f"{PAGE}0123/restore").status_code == 404


def test_a_job_shows_its_progress_and_cleans_up_when_cancelled(workspace):
    jobs, cleaned = JobRunner(), threading.Event()

    def work(held, progress):
        held.callback(cleaned.set)
        while not cleaned.wait(0.01):
            progress(msg("Adding files"), 0.5)

    jobs.start(workspace.folder, work)
    eventually(lambda: jobs.current(workspace.folder).done == 0.5)
    jobs.close()
    assert cleaned.is_set()
    assert jobs.current(workspace.folder) is None


def test_a_restore_spares_what_was_written_after_its_preview(client, archive, home):
    client.post(f"{PAGE}open", {"path": str(archive)})
    eventually(lambda: "is intact" in client.get(PAGE).text)
    preview = client.get(PAGE)
    (home / "SOUL.md").write_text("Written after the preview.")
    again = submit(client, preview, "Restore")
    assert (again.status_code, (home / "SOUL.md").read_text()) == (409, "Written after the preview.")
    assert submit(client, again, "Restore").status_code == 302


def test_a_waiting_backup_is_no_longer_offered_after_a_forget(client, here, cli):
    client.post(f"{PAGE}create")
    eventually(lambda: "Your backup is ready" in client.get(PAGE).text)
    cli("forget", "--yes", stdin="kettle is in the attic\n")
    page = client.get(PAGE).text
    assert "Your backup is ready" not in page
    assert "Make a backup" in page


def test_a_previewed_restore_is_refused_after_a_forget(client, archive, cli):
    client.post(f"{PAGE}open", {"path": str(archive)})
    eventually(lambda: "is intact" in client.get(PAGE).text)
    preview = client.get(PAGE)
    cli("forget", "--yes", stdin="kettle is in the attic\n")
    assert "no longer waiting" in submit(client, preview, "Restore").text
    assert "is intact" not in client.get(PAGE).text
