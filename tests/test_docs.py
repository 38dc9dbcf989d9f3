import os
import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest

from scripts import reference
from tests.support.fronts import COMMAND

ROOT = Path(__file__).parents[1]
DOCS = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(doc):
    headings = re.findall(r"^#+ (.*)", doc.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_lists_every_command_flag_and_route():
    assert reference.FILE.read_text(encoding="utf-8") == reference.text(), "Run `make reference`."


def test_every_command_has_an_example_and_help_for_each_flag():
    for name, command in reference.commands():
        assert re.search(r"Examples?:", command.help), name
        assert all(flag.help for flag in reference.flags(command)), name


def test_the_examples_in_help_and_docs_use_commands_and_flags_that_exist():
    commands = dict(reference.commands())
    texts = [*(c.help for c in commands.values()), *(doc.read_text(encoding="utf-8") for doc in DOCS)]
    examples = [
        x for text in texts for x in re.findall(r"(?:^|\$ |: |`)hermes-web ([a-z][^`|&#\n]*)", text, re.M)
    ]
    assert len(examples) > len(commands)
    for example in examples:
        words = shlex.split(re.sub(r"\"[^\"]*\"|'[^']*'", "TEXT", example).replace("'", "").replace('"', ""))
        name = next((name for n in (3, 2, 1) if (name := " ".join(words[:n])) in commands), None)
        if name and name != "git":
            known = {
                flag
                for option in commands[name].get_params(click.Context(commands[name]))
                for flag in option.opts
            }
            assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, example


@pytest.mark.parametrize("doc", DOCS, ids=lambda doc: doc.name)
def test_links_lead_somewhere(doc):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", doc.read_text(encoding="utf-8")
    ):
        target = doc.parent / path if path else doc
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("readme", ["README.md", "README.zh-CN.md"])
def test_the_readme_leads_to_every_page_of_the_manual(readme):
    text = (ROOT / readme).read_text(encoding="utf-8")
    assert [doc.name for doc in ROOT.glob("docs/*.md") if f"docs/{doc.name}" not in text] == []


def test_tab_completes_commands_in_bash():
    script = (
        'eval "$(hermes-web completion bash)"; COMP_WORDS=(hermes-web history re); COMP_CWORD=2;'
        ' _hermes_web_completion hermes-web; echo "${COMPREPLY[@]}"'
    )
    environment = {**os.environ, "PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=environment, text=True) == "restore revert\n"
