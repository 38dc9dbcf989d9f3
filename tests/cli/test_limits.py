"""Input far past a limit is refused by a process that could not hold it."""

import os
import resource
import subprocess

import pytest

from tests.support.cases import write
from tests.support.fronts import COMMAND
from tests.support.homes import MEMORY

CAP = 2 << 30
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


def said(*arguments):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

    done = subprocess.run(
        [COMMAND, *arguments], capture_output=True, text=True, preexec_fn=cap_memory, check=False
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("path", "command"),
    [
        (MEMORY, "memory list"),
        ("config.yaml", "doctor"),
        ("skills/a/SKILL.md", "skills list"),
        (".env", "secrets scan"),
    ],
)
def test_a_huge_file_is_named_and_not_read(home, path, command):
    os.truncate(write(home, path, b""), 2 * CAP)
    assert "larger than 16 mb" in said(*command.split()).lower()


@pytest.mark.parametrize("text", [ALIASES, "a: " + "[" * 200_000], ids=["aliases", "nesting"])
def test_yaml_that_explodes_is_refused(home, text):
    write(home, "config.yaml", text)
    write(home, "skills/a/SKILL.md", f"---\n{text}\n---\n")
    assert "not valid YAML" in said("skills", "list")
