"""A model's stored opinions on entries, and what tidy makes of them. Nothing here calls the model."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from hermes_web.errors import Refusal
from hermes_web.fs import make_folder, replace_file
from hermes_web.llm import endpoint
from hermes_web.message import Message, msg
from hermes_web.stored import json_files
from hermes_web.text import cues
from hermes_web.upkeep.tidy.suggestion import Option, Step, Suggestion
from hermes_web.upkeep.tidy.survey import Item, Survey
from hermes_web.workspace import Workspace
from memory import stores

LOW_SCORE = 25
VERDICTS = {
    "duplicate": msg("The model finds that they say the same."),
    "contradiction": msg("The model finds that they contradict each other."),
    "related": msg("The model finds them related, but not the same."),
    "unrelated": msg("The model finds them unrelated."),
}
_FORMAT = 1


@dataclass(frozen=True)
class Opinion:
    kind: Literal["shorter", "score", "pair"]
    entries: Sequence[str]
    """Their ids, which change with their text: an opinion on an older wording no longer applies."""
    confidence: int
    text: str = ""
    """The shorter or the merged wording."""
    score: int = 0
    verdict: str = ""

    @property
    def finding(self) -> Message:
        return VERDICTS[self.verdict]


def save(workspace: Workspace, opinions: Sequence[Opinion]) -> None:
    make_folder(_opinions_file(workspace).parent)
    fields = {"opinions": [asdict(opinion) for opinion in opinions]}
    replace_file(_opinions_file(workspace), json_files.encode_readable(_FORMAT, fields))


def discard(workspace: Workspace) -> None:
    _opinions_file(workspace).unlink(missing_ok=True)


def _opinions_file(workspace: Workspace) -> Path:
    return workspace.folder / "proposals" / "tidy.json"


def current(survey: Survey) -> list[tuple[Opinion, list[Item]]]:
    """Those on entries that are still there, and at or above the threshold as it is now."""
    items = {item.id: item for item in survey.items}
    with suppress(Refusal, OSError, *json_files.MALFORMED):
        stored = json_files.decode(_FORMAT, _opinions_file(survey.workspace).read_bytes())
        opinions = [Opinion(**fields) for fields in stored["opinions"]]
        threshold = endpoint.read_settings(survey.workspace).threshold
        sure = [o for o in opinions if o.confidence >= threshold and set(o.entries) <= items.keys()]
        return [(opinion, [items[key] for key in opinion.entries]) for opinion in sure]
    return []


def added(survey: Survey, suggestions: Iterable[Suggestion]) -> Iterator[Suggestion]:
    """Tidy's own suggestions, each pair with the model's verdict, and then the model's own."""
    found = current(survey)
    on_pairs = {frozenset(opinion.entries): opinion for opinion, _ in found if opinion.kind == "pair"}
    for suggestion in suggestions:
        opinion = on_pairs.get(frozenset(item.id for item in suggestion.items))
        yield _with_verdict(suggestion, opinion) if opinion else suggestion
    for opinion, (item, *_) in found:
        if opinion.kind == "shorter":
            reason = msg(
                "Your model wrote this, with confidence %(sure)s. Check that it still says the same.",
                sure=opinion.confidence,
            )
            option = Option(msg("Use the shorter wording"), [Step(item, text=opinion.text)])
            yield Suggestion("shorter", reason, [item], [option])
        elif opinion.kind == "score" and opinion.score <= LOW_SCORE and not cues.is_vital(item.text):
            reason = msg("Your model rates its importance at %(score)s of 100.", score=opinion.score)
            archive = stores.find(survey.workspace.home, stores.ARCHIVE)
            yield Suggestion(
                "minor", reason, [item], [Option(msg("Move to the archive"), [Step(item, archive)])]
            )


def _with_verdict(suggestion: Suggestion, opinion: Opinion) -> Suggestion:
    reason = msg(
        "%(reason)s %(verdict)s (Confidence %(sure)s.)",
        reason=suggestion.reason,
        verdict=opinion.finding,
        sure=opinion.confidence,
    )
    # A fact about the user stays in USER.md.
    kept, other = sorted(suggestion.items, key=lambda item: item.store.path != stores.USER)
    merge = Option(msg("Merge both into this wording"), [Step(kept, text=opinion.text), Step(other)])
    options = [*suggestion.options, merge] if opinion.text else suggestion.options
    return replace(suggestion, reason=reason, options=options)
