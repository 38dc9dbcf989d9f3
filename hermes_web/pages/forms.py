"""Django forms as parsers of requests: the base class, its fields, and the forms that several areas use.

A form only turns a request into typed values. Whether they make sense is for the services to say, so that a
page, the CLI and MCP refuse in the same words. Templates write their own inputs.
"""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any, ClassVar, get_args

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from hermes_web.errors import Invalid
from hermes_web.message import Message, msg
from hermes_web.text.inputs import whole_number
from hermes_web.text.merge import Side

Values = SimpleNamespace
"""A form's cleaned data, with one attribute for each field."""


class Form(forms.Form):
    """Each `from_...` method returns the cleaned values, or raises `Invalid` for the first bad field."""

    html_names: ClassVar[Mapping[str, str]] = {}
    """The name in the request, for fields where that is no Python name."""

    @classmethod
    def from_query(cls, request: HttpRequest) -> Values:
        return cls(request.GET).values_or_refuse()

    @classmethod
    def from_body(cls, request: HttpRequest) -> Values:
        """Parse what was posted. On a GET, every field has its default."""
        return cls(request.POST, request.FILES).values_or_refuse()

    @classmethod
    def from_request(cls, request: HttpRequest) -> Values:
        """Parse what was posted or, if nothing was, the query string."""
        return cls.from_body(request) if request.POST else cls.from_query(request)

    def add_prefix(self, field_name: str) -> str:
        return self.html_names.get(field_name, field_name)

    def values_or_refuse(self) -> Values:
        for name, errors in self.errors.as_data().items():
            raise Invalid(_error_message(self.add_prefix(name), errors[0]))
        return Values(**self.cleaned_data)


class Text(forms.Field):
    """Text exactly as typed, or `default` if the field was not sent.

    A required one must be sent but may be empty: that tells an emptied editor from a broken form.
    Django's `CharField` cannot tell them apart, and would drop a whole draft for one NUL character.
    """

    def __init__(self, *, default: str | None = "", required: bool = False, strip: bool = False) -> None:
        super().__init__(required=required)
        self.default, self.strip = default, strip

    def clean(self, value: str | None) -> str | None:
        if value is not None:
            return value.strip() if self.strip else value
        if self.required:
            raise ValidationError("not sent", code="required")
        return self.default


class TextList(forms.Field):
    """Every value sent under the name, such as the ticked boxes of a list."""

    widget = forms.MultipleHiddenInput

    def __init__(self) -> None:
        super().__init__(required=False)


class _PrefixedInputs(forms.Widget):
    def __init__(self, prefix: str) -> None:
        super().__init__()
        self.prefix = prefix

    def value_from_datadict(self, data: Mapping[str, Any], files: object, name: str) -> dict[str, str]:
        return {key.removeprefix(self.prefix): data[key] for key in data if key.startswith(self.prefix)}


class TextDict(forms.Field):
    """The fields whose names start with `prefix`, by the rest of the name: for rows that the data decides."""

    def __init__(self, prefix: str = "") -> None:
        super().__init__(required=False, widget=_PrefixedInputs(prefix))


class Flag(forms.Field):
    """Whether the field was sent, as a pressed button is. With `value`, whether it was sent as that."""

    def __init__(self, value: str | None = None) -> None:
        super().__init__(required=False)
        self.value = value

    def to_python(self, value: str | None) -> bool:
        return value is not None if self.value is None else value == self.value


class Checkbox(forms.BooleanField):
    """Whether the field was sent with a value. An empty hidden field counts as off."""

    def __init__(self) -> None:
        super().__init__(required=False)


class Number(forms.Field):
    """A whole number as people type it, such as `3,000`, or `default` if the field is empty."""

    def __init__(self, default: int | None = None, *, minimum: int = 1, required: bool = False) -> None:
        super().__init__(required=required)
        self.default, self.minimum = default, minimum

    def clean(self, value: str | None) -> int | None:
        if not value and not self.required:
            return self.default
        if not self.minimum <= (number := whole_number(value or "")) < 10**9:
            raise ValidationError("out of range", code="number")
        return number


class OneOf(forms.Field):
    """One of the options, or the first if the field is empty."""

    def __init__(self, options: Sequence[str]) -> None:
        super().__init__(required=False)
        self.options = options

    def to_python(self, value: str | None) -> str:
        if value and value not in self.options:
            raise ValidationError("no such option", code="option", params={"names": ", ".join(self.options)})
        return value or self.options[0]


class _FileInputs(forms.FileInput):
    allow_multiple_selected = True


class Uploads(forms.Field):
    """The files sent under the name. Unlike Django's `FileField`, it accepts several, and empty ones."""

    widget = _FileInputs

    def __init__(self) -> None:
        super().__init__(required=False)


class PageForm(Form):
    page = Number(1)


class LimitForm(Form):
    limit = Number(20)


class SearchForm(Form):
    """The search box, as `sessions/_box.html` shows it again."""

    q = Text()
    sort = Text()
    semantic = Text()
    profiles = OneOf(["", "all"])
    all = Flag()


class SkillPairForm(Form):
    a = Text()
    b = Text()


class FileEditorForm(Form):
    """A file's whole text. `seen` names the version that the editor was opened on."""

    text = Text(required=True)
    seen = Text(default=None)


class ConfirmationForm(Form):
    """The token in `_confirmation.html`."""

    confirmation = Text(default=None)


class ConflictForm(Form):
    """The answers to `_refusal.html`: which side of each conflict to keep, and what to do at the limit."""

    choices = TextDict("choice-")
    past_limit = Checkbox()
    when_full = OneOf(["", "shelf", "raise"])
    previewed = Checkbox()

    def clean_when_full(self) -> str | None:
        return self.cleaned_data["when_full"] or None

    def clean_choices(self) -> dict[str, Side]:
        return {key: side for key, side in self.cleaned_data["choices"].items() if side in get_args(Side)}


def body_as_query(request: HttpRequest) -> str:
    """Return the posted fields as a query string, without the tokens, which do not belong in an address."""
    query = request.POST.copy()
    for name in ("csrfmiddlewaretoken", "confirmation"):
        query.pop(name, None)
    return query.urlencode()


def _error_message(name: str, error: ValidationError) -> Message:
    if error.code == "number":
        return msg("“%(name)s” must be a whole number above zero.", name=name)
    if error.code == "option":
        return msg("“%(name)s” must be one of: %(names)s.", name=name, **error.params or {})
    return msg("The form is incomplete, so nothing was saved. Reload the page and try again.")
