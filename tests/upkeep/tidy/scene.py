"""Memory files and conversations for the tidy tests."""

from datetime import datetime, timedelta

from hermes_web.demo import state_db
from hermes_web.demo.state_db import Chat, Said
from hermes_web.hermes import entries as hermes
from hermes_web.upkeep.tidy import rules, survey
from tests.support.cases import write

KEY = "sk-test" + "8Hq2Lm5Zr9Vb3Nc7Ty1Xw4Kd6Js0Pf"
PORTS = ["Staging is reached over SSH on port 2222.", "Staging is reached over SSH on port 2200."]
STEPS = "Release steps:\n1. Run the tests\n2. Tag the commit\n3. Watch the error rate"


def fill(home, *texts, file="MEMORY.md"):
    write(home, f"memories/{file}", hermes.join(texts))


def held(home, file="MEMORY.md"):
    return hermes.parse((home / "memories" / file).read_text(encoding="utf-8"))


def limit(home, chars):
    write(home, "config.yaml", f"memory:\n  memory_char_limit: {chars}\n")


def in_days(days):
    return datetime.now().astimezone() + timedelta(days)


def say(workspace, text, days, session=None):
    state_db.store(workspace, Chat("", "cli", [Said("user", text)]), session or f"s{days}", in_days(days))


def kinds(workspace, days=0):
    found = rules.find_suggestions(survey.take_survey(workspace, in_days(days))).open
    return {item.text: suggestion.kind for suggestion in found for item in suggestion.items}
