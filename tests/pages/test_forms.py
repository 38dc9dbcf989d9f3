"""Forms keep what was typed, read numbers as people write them, and refuse in the product's words."""

from urllib.parse import urlencode

import django
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import RequestFactory

from hermes_web.errors import Invalid
from hermes_web.pages import forms


class Sample(forms.Form):
    sort = forms.OneOf(["newest", "oldest"])
    limit = forms.Number(20)
    upload = forms.Uploads()


@pytest.fixture(autouse=True)
def django_settings(monkeypatch):
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "hermes_web.settings")
    django.setup()


def query(**fields):
    return RequestFactory().get("/", fields)


@pytest.mark.parametrize("text", ["", "  indented\r\n\r\n", "\u3000全角\u3000", "a\0b"])
def test_an_editors_text_arrives_as_it_was_typed(text):
    request = RequestFactory().post("/", urlencode({"text": text}), "application/x-www-form-urlencoded")
    assert forms.FileEditorForm.from_body(request).text == text


def test_a_missing_text_is_not_an_emptied_one():
    with pytest.raises(Invalid, match="The form is incomplete"):
        forms.FileEditorForm.from_body(RequestFactory().post("/", {"seen": "abc"}))


@pytest.mark.parametrize(("typed", "number"), [("3,000", 3000), ("３０", 30), (" 7 ", 7), ("", 20)])
def test_a_number_is_read_as_people_type_it(typed, number):
    assert Sample.from_query(query(limit=typed)).limit == number


@pytest.mark.parametrize("typed", ["0", "-1", "1,5", "many", "9" * 12])
def test_a_bad_number_is_refused_by_name(typed):
    with pytest.raises(Invalid, match="“limit” must be a whole number above zero"):
        Sample.from_query(query(limit=typed))


def test_a_wrong_option_is_answered_with_the_right_ones():
    with pytest.raises(Invalid, match="“sort” must be one of: newest, oldest"):
        Sample.from_query(query(sort="best"))


def test_every_uploaded_file_arrives_even_an_empty_one():
    files = [SimpleUploadedFile("__init__.py", b""), SimpleUploadedFile("run.py", b"pass")]
    arrived = Sample.from_body(RequestFactory().post("/", {"upload": files})).upload
    assert [(file.name, file.read()) for file in arrived] == [("__init__.py", b""), ("run.py", b"pass")]
