from contextlib import suppress

import pytest

from hermes_web.errors import Refusal
from hermes_web.text.encoding import BOM
from hermes_web.upkeep.tidy import plans, rules, survey
from memory import queries, stores
from tests.support import cases
from tests.upkeep.tidy.scene import limit

CASES = cases.load("memory")["cases"]


def everything(workspace):
    files = queries.read_all(workspace)
    texts = {entry.text.lstrip(BOM).strip() for file in files for entry in file.entries}
    return texts - {""}, [file.data for file in files if not file.readable]


@pytest.mark.parametrize("name", CASES)
def test_compacting_and_pruning_lose_no_text_from_an_awkward_home(home, workspace, name):
    cases.lay_out(home, CASES[name])
    limit(home, 10)
    before = everything(workspace)
    rules.find_suggestions(survey.take_survey(workspace))
    with suppress(Refusal):
        workspace.ledger.run(plans.compact(survey.take_survey(workspace)))
    with suppress(Refusal):
        workspace.ledger.run(
            plans.prune(survey.take_survey(workspace), stores.find(workspace.home, "memory")).plan
        )
    assert everything(workspace) == before
