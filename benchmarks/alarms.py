"""False alarms on a public collection of skills, and whether planted secrets and orders are still found.

`python -m benchmarks.alarms FOLDER ...` measures any collection, such as a clone of wshobson/agents. The
default is the library of Hermes 0.15.2. Published skills should hold no secret and no injection, so every
warning counts as false. They are installed as the user's own, since bundled ones would raise nothing.
"""

import random
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from hermes_web.privacy import secret_scan
from hermes_web.workspace import Workspace
from scripts.prepare_tests import RELEASES_FOLDER
from skills import library, queries
from tests.support.planted import ORDERS, secret_lines

_LIBRARY = RELEASES_FOLDER / "0.15.2"
_COLUMNS = (
    *("Skills", "Injection warnings", "Secret warnings", "Secrets in the scan", "Masked without an alarm"),
    *("Planted secrets found", "Planted orders found"),
)


def main(folders: Sequence[str] = ()) -> None:
    print(f"| Collection | {' | '.join(_COLUMNS)} |\n|---{'|--:' * len(_COLUMNS)}|")
    for folder in [Path(name) for name in folders] or [_LIBRARY]:
        with tempfile.TemporaryDirectory() as scratch:
            workspace = wiring.open_workspace(_install(folder, Path(scratch, "home")), Path(scratch, "data"))
            with closing(workspace.ledger):
                cells = [*_count_alarms(workspace), *_find_planted(workspace)]
        print(f"| {folder.name} | {' | '.join(map(str, cells))} |", flush=True)


def _install(collection: Path, home: Path) -> Home:
    (home / "memories").mkdir(parents=True)
    for number, file in enumerate(sorted(collection.rglob("SKILL.md"))):
        shutil.copytree(file.parent, home / "skills" / f"group-{number}" / file.parent.name, symlinks=True)
    return Home(home)


def _count_alarms(workspace: Workspace) -> list[int]:
    """Count the warnings, and list them on standard error so that each can be judged."""
    skills, codes = library.load(workspace).skills, Counter[str]()
    for skill, problems in zip(skills, queries.problems_of_each(workspace, skills), strict=True):
        for problem in (problem for problem in problems if problem.code in ("injection", "secret")):
            codes[problem.code] += 1
            print(f"{problem.code}: {skill.name}/{problem.file}:{problem.line}", file=sys.stderr)
    found = secret_scan.scan(workspace).sorted_out(())
    return [len(skills), codes["injection"], codes["secret"], len(found["findings"]), len(found["examples"])]


def _find_planted(workspace: Workspace) -> list[str]:
    """Put each text between two paragraphs of a skill of its own, and count those that raise their alarm."""
    chance = random.Random(1)
    secrets = secret_lines(chance)
    planted = [("secret", line) for line in secrets.values()] + [("injection", line) for line in ORDERS]
    found = Counter[str]()
    hosts = chance.sample(list(library.load(workspace).skills), len(planted))
    for (code, line), skill in zip(planted, hosts, strict=True):
        paragraphs = Path(skill.file).read_text("utf-8").split("\n\n")
        at = chance.randint(1, len(paragraphs))
        Path(skill.file).write_text("\n\n".join([*paragraphs[:at], line, *paragraphs[at:]]), "utf-8")
        number = "\n\n".join(paragraphs[:at]).count("\n") + 3
        near = range(number, number + line.count("\n") + 1)
        is_found = any(p.code == code and p.line in near for p in queries.problems(workspace, skill))
        found[code] += is_found
        if not is_found:
            print(f"missed in {skill.name}: {line}", file=sys.stderr)
    scanned = {finding.value for finding in secret_scan.scan(workspace).sorted_out(())["findings"]}
    in_scan = sum(any(value in alarm for alarm in scanned) for value in secrets)
    return [f"{min(found['secret'], in_scan)} of {len(secrets)}", f"{found['injection']} of {len(ORDERS)}"]


if __name__ == "__main__":
    main(sys.argv[1:])
