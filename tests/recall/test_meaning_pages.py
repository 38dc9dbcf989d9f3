import json
from pathlib import Path

import psutil
from playwright.sync_api import expect

from tests.recall.scene import BACKUP, TEA, TOOTH, add_skill, say
from tests.support import installed
from tests.support.browser import serious_violations
from tests.support.fronts import eventually
from tests.support.homes import write_entries


def test_without_the_model_the_pages_say_what_it_would_add(home, client):
    write_entries(home, BACKUP)
    for path in ("/search/?q=photo", "/skills/match/?q=photo", "/tidy/"):
        assert "Set up search by meaning" in client.get(path).text
    assert "Download the model" in client.get("/settings/meaning/").text


def test_with_it_the_page_goes_by_meaning_unless_exact_words_are_chosen(home, client, model):
    write_entries(home, f"{TEA} <b>")
    add_skill(home, "brew", "Make a pot of green tea.")
    page = client.get("/search/", {"q": "afternoon drink"}).text
    assert f"{TEA} &lt;b&gt;" in page
    assert "Similar meaning" in page
    assert "Set up search by meaning" not in page
    assert TEA not in client.get("/search/", {"q": "afternoon drink", "semantic": "0"}).text
    assert client.get("/api/search", {"q": "afternoon drink"}).json()["hits"] == []
    assert client.get("/api/search", {"q": "afternoon drink", "semantic": "1"}).json()["hits"][0]["why"]
    assert "/skills/view/brew/" in client.get("/skills/match/", {"q": "泡一壶茶"}).text


def test_from_the_button_to_a_hit_with_the_model_kept_out_of_the_server(home, workspace, serve, browse):
    write_entries(home, TEA)
    server = serve()
    page = browse(server, "/settings/meaning/")
    for source in (home, installed.published_model()):
        page.get_by_label("Or take it from").fill(str(source))
        page.get_by_role("button", name="Install from there").click()
        if source == home:
            expect(page.get_by_role("alert")).to_contain_text("There is no sentencepiece.bpe.model")
    expect(page.get_by_text("The model is installed")).to_be_visible(timeout=120_000)

    say(workspace, "chat", TOOTH)
    eventually(lambda: json.loads(server.get("/api/search?q=toothache&semantic=1"))["hits"])
    page.locator("#model-try").click()
    page.wait_for_url("**/search/**")
    page.locator("[data-main-search]").fill("牙疼看医生")
    expect(page.locator("#matches")).to_contain_text(TOOTH)
    assert serious_violations(page) == []
    page.get_by_role("link", name=TOOTH).click()
    expect(page.locator("#transcript")).to_contain_text(TOOTH)

    if psutil.LINUX:
        loaded = Path(f"/proc/{server.process.pid}/maps").read_text()
        assert ("numpy" in loaded, "onnxruntime" in loaded) == (False, False)
    (worker,) = [child for child in psutil.Process(server.process.pid).children() if "-P" in child.cmdline()]
    page.goto(f"{server.url}/settings/meaning/")
    page.get_by_role("button", name="Remove the model").click()
    expect(page.get_by_role("button", name="Download the model")).to_be_visible()
    assert not worker.is_running()
