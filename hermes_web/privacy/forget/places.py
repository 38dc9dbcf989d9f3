"""Every place that is cleaned, in order. A copy comes after whatever could fill it again."""

from collections.abc import Collection

from hermes_web.errors import Invalid
from hermes_web.message import msg
from hermes_web.privacy.forget import loose
from hermes_web.privacy.forget.conversations import Conversations, SearchIndex
from hermes_web.privacy.forget.past import History, Scratch, SetAside, Spool
from hermes_web.privacy.forget.place import Place
from hermes_web.privacy.forget.proposals import Proposals
from hermes_web.privacy.forget.provider import ActiveProvider
from hermes_web.privacy.forget.tracked import TrackedFiles
from hermes_web.privacy.forget.vectors import Vectors

PLACES: tuple[Place, ...] = (
    TrackedFiles(),
    *loose.ALL,
    Spool(),
    History(),
    SetAside(),
    Scratch(),
    Proposals(),
    Conversations(),
    SearchIndex(),
    Vectors(),
    ActiveProvider(),
)
KEYS = tuple(place.key for place in PLACES)
ADOPTED = ("files", "copies", "pending", "spool", "history", "set_aside", "proposals", "vectors")
"""What a forget on another machine reaches here. Conversations change only when the user asks by name."""


def chosen(skip: Collection[str]) -> list[Place]:
    if unknown := sorted(set(skip) - set(KEYS)):
        raise Invalid(
            msg(
                "There is no place “%(name)s”. Choose from: %(names)s.",
                name=unknown[0],
                names=", ".join(KEYS),
            )
        )
    return [place for place in PLACES if place.key not in skip]
