"""Messages from the layers below, in the reader's language."""

from django.utils.translation import gettext, ngettext

from hermes_web.message import Message


def say(message: Message | str) -> str:
    return message.render(gettext, ngettext) if isinstance(message, Message) else message
