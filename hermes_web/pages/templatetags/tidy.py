"""What other pages need to know to offer tidying."""

from collections.abc import Iterable

from django import template

from memory.stores import ARCHIVE, Store

register = template.Library()


@register.filter
def has_archive(stores: Iterable[Store]) -> bool:
    return any(store.name == ARCHIVE for store in stores)
