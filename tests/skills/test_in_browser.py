import shutil

from playwright.sync_api import expect

from hermes_web.history import unreviewed
from tests.support.browser import serious_violations
from tests.support.cases import write
from tests.support.shelf import text_of

EDIT = "/skills/edit/water/SKILL.md"


def test_the_editor_marks_problems_previews_and_merges_its_save(serve, browse, shelf):
    text = "\ufeff" + text_of("water").replace("\n", "\r\n")
    shelf.put("water", text)
    page = browse(serve(), EDIT)
    page.locator(".cm-line", has_text="description").click()
    page.keyboard.type(" When: dry")
    expect(page.locator(".cm-lint-marker-error")).to_be_visible()
    page.keyboard.press("Control+z")
    page.keyboard.press("Control+End")
    page.keyboard.insert_text("**浇水**")
    expect(page.locator("#preview strong")).to_have_text("浇水")
    expect(page.locator(".cm-lint-marker-error")).to_have_count(0)
    assert serious_violations(page) == []
    shelf.write("water/SKILL.md", text.replace("soil", "sand"))
    page.keyboard.press("Control+Enter")
    page.wait_for_url("**/skills/view/water/")
    assert shelf.read("water/SKILL.md") == text.replace("soil", "sand") + "**浇水**"


def test_the_textarea_saves_without_javascript(serve, browse, shelf):
    shelf.put("water")
    page = browse(serve(), EDIT, java_script_enabled=False)
    page.locator("textarea").fill(text_of("water", "By hand.\n"))
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/skills/view/water/")
    assert shelf.read("water/SKILL.md") == text_of("water", "By hand.\n")


def test_ticked_skills_are_archived_at_once_and_the_toast_undoes_it(serve, browse, shelf):
    for path in ("garden/water", "garden/weed"):
        shelf.put(path)
    page = browse(serve(), "/skills/")
    page.get_by_label("Tick all on this page").check()
    page.get_by_role("button", name="Archive").click()
    expect(page.get_by_text("No skill matches")).to_be_visible()
    page.locator(".toast").get_by_role("button", name="Undo").click()
    expect(page.locator(".skill-row")).to_have_count(2)
    page.get_by_label("weed").check()
    page.get_by_role("button", name="Disable").click()
    expect(page.locator(".skill-row .badge")).to_have_text("Disabled")
    expect(page.locator(".skill-row :checked")).to_have_count(0)
    assert shelf.states() == {"garden/water": "active", "garden/weed": "disabled"}


def test_a_folder_is_imported_with_its_paths_and_its_file_renamed(serve, browse, shelf, tmp_path):
    given = {"SKILL.md": text_of("water"), "references/土壤.md": "Loam.\n", ".env": "A=1", ".git/HEAD": "x"}
    for path, text in given.items():
        write(tmp_path / "water", path, text)
    page = browse(serve(), "/skills/import/")
    page.get_by_label("A folder").set_input_files(tmp_path / "water")
    page.get_by_role("button", name="Review the folder").click()
    expect(page.get_by_text("Left out as credential files, caches or unusable names: .env")).to_be_visible()
    assert serious_violations(page) == []
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="references/土壤.md").click()
    page.get_by_label("Rename or delete this file").click()
    page.get_by_label("Path of the file").fill("soil.md")
    page.get_by_role("button", name="Rename").click()
    page.wait_for_url("**/water/soil.md")
    assert shelf.tree("water") == {"SKILL.md": text_of("water").encode(), "soil.md": b"Loam.\n"}


def test_the_demos_skill_pages_are_accessible_and_fit_a_phone(serve, browse):
    server = serve("demo")
    page = browse(server, "/skills/", viewport={"width": 390, "height": 800}, color_scheme="dark")
    for path, shown in {
        "": "harvest-log",
        "view/deploy-orchard-api/": "Ship the humidity fix",
        "history/restore-database/": "Archived from devops/restore-database",
        "original/paper-digest/": "in metric units",
        "curate/": "rotate-broker-certificate",
        "overlaps/": "frost-warning",
        "deleted/": "irrigation-test",
    }.items():
        page.goto(f"{server.url}/skills/{path}")
        expect(page.locator("main")).to_contain_text(shown)
        assert serious_violations(page) == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path


def test_ticking_all_deleted_skills_brings_back_the_later_of_two_namesakes(serve, browse, workspace, shelf):
    shelf.put("first")
    for path in ("old/water", "new/water", "weed"):
        shutil.rmtree(shelf.put(path).folder)
        shelf.record()
    page = browse(serve(), "/skills/deleted/")
    page.get_by_label("Tick all on this page").check()
    page.get_by_role("button", name="Bring back").click()
    expect(page.get_by_text("old/water stays deleted, since new/water has the same name")).to_be_visible()
    expect(page.locator("#deleted .skill-row")).to_have_count(1)
    assert set(shelf.states()) == {"first", "new/water", "weed"}
    asked = [workspace.log.get(key) for key in unreviewed.ids(workspace.ledger)]
    assert [f.path for change in asked for f in change.files if not f.after] == ["skills/old/water/SKILL.md"]
