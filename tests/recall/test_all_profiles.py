"""One search over every profile."""

import json
import shutil

from tests.support import database, homes

PASSWORD = "plum-Orchard-77-lantern"


def test_each_hit_names_its_profile_and_hides_that_profiles_secrets(empty, cli, client):
    work, broken = empty / "profiles/work", empty / "profiles/broken"
    for profile in (work, broken):
        (profile / "memories").mkdir(parents=True)
    shutil.copy(empty / "state.db", work)
    (broken / "state.db").write_text("This is no database. " * 100)
    (work / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    homes.write_entries(empty, "The walrus lives here")
    homes.write_entries(work, f"The walrus says {PASSWORD}")
    database.add(work, "chat", f"{PASSWORD} is what the walrus knows")

    assert ["profile" in hit for hit in cli.json("search", "walrus")["hits"]] == [False]
    answers = [
        cli.json("search", "walrus", "--all-profiles"),
        cli.json("search", "where is the walrus", "--best", "--all-profiles"),
        client.get("/api/search?q=walrus&profiles=all").json(),
    ]
    for answer in answers:
        found = sorted((hit["profile"], hit["kind"]) for hit in answer["hits"])
        assert found == [("default", "memory"), ("work", "memory"), ("work", "session")]
        assert all(problem["message"].startswith("Profile “broken”") for problem in answer["problems"])
        assert answer["problems"]
        assert PASSWORD not in json.dumps(answer)
    assert all(client.get(hit["url"]).status_code == 200 for hit in answers[0]["hits"])
    page = client.get("/search/?q=walrus&profiles=all").text
    printed = cli("search", "walrus", "--all-profiles").output
    assert 'href="/p/work/memory/' in page
    assert "[work] Memory" in printed
    assert PASSWORD not in page + printed
