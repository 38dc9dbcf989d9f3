"""A page does not read a large file that it does not show."""

import pytest

from hermes_web.history.repo import Repo
from tests.support.cases import write

TABLE = "skills/data/assets/cities.csv"


@pytest.fixture
def change(client, workspace, home):
    """The last of three versions of a large table."""
    write(home, "skills/data/SKILL.md", "---\nname: data\ndescription: Cities.\n---\n\nRead the table.\n")
    for version in range(3):
        write(home, TABLE, "".join(f"{row},version{version}\n" for row in range(20_000)))
        workspace.ledger.catch_up()
    return workspace.log.latest()


@pytest.mark.parametrize(
    "page", ["/", "/history/", "/inbox/", "/memory/", "/skills/", "/skills/history/data/", "/search/?q=tea"]
)
def test_a_page_reads_no_version_of_a_large_file(client, change, monkeypatch, page):
    client.get(page)  # Each new version is searched once, for secrets and for risks.
    sizes, read = [0], Repo.read
    monkeypatch.setattr(Repo, "read", lambda *given: sizes.append(len(data := read(*given))) or data)
    response = client.get(page)
    assert response.status_code == 200
    assert max(sizes) < 10_000
    assert "version2" not in response.text


def test_lists_lead_to_the_page_that_shows_a_large_file(client, change):
    assert "too large to compare here" in client.get("/history/").text
    assert f"/history/?path={TABLE}" in client.get("/inbox/", {"item": change.id}).text
    assert "version1" in client.get(f"/history/{change.id}/").text
