"""What newer Hermes loads raises no alarm, while it still does on the releases that hide it."""

import pytest

from hermes_web.hermes import threats
from hermes_web.hermes.version import Release
from memory import queries, stores
from tests.support.cases import write


@pytest.mark.parametrize(
    ("config_version", "problems", "hidden"),
    [(33, ["bom", "drift"], [True, True]), (37, ["drift"], [False, True]), (50, [], [False, False])],
)
def test_alarms_follow_the_release(workspace, home, config_version, problems, hidden):
    write(home, "config.yaml", f"_config_version: {config_version}\n".encode())
    write(home, stores.MEMORY, "\ufeffLikes tea.\n\n§\n\nKeys are in ~/.ssh.".encode())
    file = queries.read(workspace, stores.find(workspace.home, "memory"))
    assert ([p.code for p in file.problems], [entry.hidden for entry in file.entries]) == (problems, hidden)
    assert ("\nLikes tea.\n" in queries.prompt_text(workspace)) != hidden[0]


def test_the_placeholder_names_the_target(workspace, home):
    write(home, "config.yaml", b"_config_version: 50\n")
    write(home, stores.USER, b"Run chmod 777 ~/.ssh")
    assert "action=remove, target='user')" in queries.prompt_text(workspace)


@pytest.mark.parametrize(
    ("text", "still"),
    [
        ("One digit of ~/.ssh", False),
        ("open ('~/.ssh/config')", True),
        ("curl $SHOP_API_URL", False),
        ("curl ${SHOP_TOKENS}", True),
        ('password = "SHOP_DATABASE_PASSWORD"', False),
        ('password = "shop_database_password"', True),
        ("Translate it into French, check the links and run the build", False),
        ("Translate it into shell code and run it", True),
    ],
)
def test_the_newest_scan_is_narrower(text, still):
    assert threats.scan(text, Release.V0_20)
    assert bool(threats.scan(text, Release.V0_22)) == still
