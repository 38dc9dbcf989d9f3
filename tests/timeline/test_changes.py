import pytest

from hermes_web.timeline import changes


@pytest.mark.parametrize(
    ("names", "named"),
    [
        (["water"], "the skill water"),
        (["weed", "water"], "the skills water and weed"),
        (["weed", "water", "sow.v2"], "3 skills"),
    ],
)
def test_switching_skills_names_them(workspace, shelf, names, named):
    for name in ("prune", *names):
        shelf.put(name)
    shelf.do("disable", "prune")
    shelf.do("pin", "prune")
    for verb, past in {
        "disable": "disabled",
        "enable": "enabled",
        "pin": "pinned",
        "unpin": "unpinned",
    }.items():
        change = workspace.log.get(shelf.do(verb, *names))
        assert str(changes.summarise(change)) == f"You {past} {named}"
