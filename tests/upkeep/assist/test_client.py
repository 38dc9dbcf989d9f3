import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web.errors import Refusal
from hermes_web.llm import client
from hermes_web.llm.endpoint import Endpoint
from hermes_web.llm.question import TEXT, Answer, BadAnswer, Question, object_of, read_answer
from tests.support.homes import KEY
from tests.upkeep.assist.scripted import MODEL_KEY, Scripted, completion, dripping, hanging_up, raw, silence

QUESTION = Question("Greet.", "Hello", object_of(word=TEXT))
HI = {"word": "hi"}


def ask(server, question=QUESTION, **changes):
    return client.ask(replace(Endpoint(server.url, "m", MODEL_KEY, "own", 60, 4000), **changes), question)


def refusal(server, *arguments, **changes):
    with pytest.raises(Refusal) as raised:
        ask(server, *arguments, **changes)
    assert MODEL_KEY not in str(raised.value)
    return raised.value


def test_a_question_goes_out_with_its_key_and_schema_and_without_secrets(server):
    server.says(HI)
    assert ask(server, replace(QUESTION, material=f"Use {KEY} or {MODEL_KEY}.")).text("word") == "hi"
    (request,) = server.requests
    assert (request["path"], request["key"]) == ("/v1/chat/completions", f"Bearer {MODEL_KEY}")
    assert request["response_format"]["json_schema"]["schema"]["required"] == ["word"]
    assert request["messages"][1]["content"] == "Use sk-•••••••• or ••••••••."


def test_a_question_over_the_budget_is_not_sent(server):
    assert refusal(server, replace(QUESTION, material="x" * 4000)).code == "over_limit"
    assert server.requests == []


@pytest.mark.parametrize("reply", [silence, dripping])
def test_a_server_that_never_finishes_meets_the_timeout(server, reply):
    server.says(reply)
    assert refusal(server, timeout=1).code == "timeout"


@pytest.mark.parametrize(("status", "advice"), [(402, "Add credit"), (500, "later"), (404, "model's name")])
def test_the_advice_fits_the_status(server, status, advice):
    server.says(raw(status))
    assert advice in str(refusal(server))


def test_a_short_429_is_waited_out_once(server):
    server.says(raw(429, Retry_After=0), HI)
    assert ask(server).text("word") == "hi"
    server.says(raw(429, Retry_After=0), raw(429, {"error": {"message": "Quota used up"}}), HI)
    refused = refusal(server)
    assert (refused.code, len(server.requests)) == ("busy", 4)
    assert "Quota used up" in str(refused)


@pytest.mark.parametrize("after", ["3600", "Fri, 31 Dec 2100 23:59:59 GMT"])
def test_a_long_429_is_not_retried(server, after):
    server.says(raw(429, Retry_After=after), HI)
    assert (refusal(server).code, len(server.requests)) == ("busy", 1)


def test_a_server_that_refuses_the_optional_fields_is_asked_without_them(server):
    server.says(raw(400, {"error": {"message": "Extra inputs are not permitted"}}), HI)
    assert ask(server).text("word") == "hi"
    assert set(server.requests[1]) == {"path", "key", "model", "messages"}


def test_only_the_fields_that_the_server_names_are_changed(server):
    complaints = ["'max_tokens' is not supported. Use 'max_completion_tokens'.", "'temperature' must be 1."]
    server.says(*(raw(400, {"error": {"message": text}}) for text in complaints), HI)
    assert ask(server).text("word") == "hi"
    last = server.requests[-1]
    assert set(last) == {"path", "key", "model", "messages", "response_format", "max_completion_tokens"}
    assert last["max_completion_tokens"] > QUESTION.max_tokens


def test_a_server_that_refuses_every_form_is_not_asked_for_ever(server):
    server.says(*[raw(400, b"max_tokens max_completion_tokens temperature response_format")] * 9)
    assert (refusal(server).code, len(server.requests)) == ("unavailable", 5)


def test_a_redirect_is_not_followed(server):
    with Scripted() as elsewhere:
        server.says(raw(307, Location=f"{elsewhere.url}/chat/completions"))
        assert "another address" in str(refusal(server))
        assert elsewhere.requests == []


def test_text_for_a_local_model_bypasses_the_proxy(server, monkeypatch):
    with Scripted() as proxy:
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        server.says(HI)
        assert (ask(server).text("word"), proxy.requests) == ("hi", [])


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (raw(401, {"error": {"message": f"Bad key {MODEL_KEY[:12]}"}}), "did not accept the key. Check"),
        (raw(404, {"error": f"No model for {MODEL_KEY}\x1b[2J"}), "(HTTP 404: No model for ••••••••[2J)"),
        (raw(502, b"<html>"), "(HTTP 502)"),
        (hanging_up, "connection"),
        (raw(200, b'{"choices', Content_Length=999), "connection"),
        (raw(200, b"<html>Welcome</html>"), "ends in /v1"),
        (raw(200, {"choices": []}), "OpenAI-compatible"),
        (raw(200, {"choices": [{"message": {"content": 7}}]}), "OpenAI-compatible"),
        (raw(200, {"error": {"message": "Upstream is down"}}), "Upstream is down"),
        (raw(200, b"[" * 200_000), "OpenAI-compatible"),
        (completion("x" * 2_000_000), "1 MB"),
        (completion('{"word": "h', "length"), "cut off"),
        (completion(None), "form asked for"),
        (completion("Sure! Happy to help."), "form asked for"),
        (completion('{"other": 1}'), "form asked for"),
        (completion('{"a":' * 50_000), "form asked for"),
    ],
)
def test_a_broken_reply_is_refused_with_its_cause(server, reply, words):
    server.says(reply)
    assert words in str(refusal(server))


@pytest.mark.parametrize(
    "content",
    [
        '```json\n{"word": "hi"}\n```',
        '<think>Perhaps {"word": "no"}?</think>\nHere: {"word": "hi"} Done.',
        '{"word": "\\u202eh\\u0000i\\ud800\\udb40\\udc41"}',
        [{"type": "text", "text": '{"word": "hi"}'}],
    ],
)
def test_an_answer_is_found_in_its_wrapping_and_cleaned(server, content):
    server.says(completion(content))
    assert ask(server).text("word") == "hi"


@pytest.mark.parametrize(
    ("value", "percent"),
    [(90, 90), (0.9, 90), ("90", 90), (1, 1), (101, None), (True, None), (float("nan"), None)],
)
def test_confidence_is_read_on_either_scale(value, percent):
    assert Answer({"c": value}).percent("c") == percent


@given(
    st.recursive(
        st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters()),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("word"), inner),
        max_leaves=6,
    )
)
def test_any_json_reads_as_the_type_asked_for_or_is_refused(value):
    try:
        answer = read_answer(json.dumps(value), QUESTION.schema)
    except BadAnswer:
        assert not (isinstance(value, dict) and value)
        return
    assert b"\0" not in "".join([answer.text("word"), *answer.texts("word")]).encode()
    assert answer.percent("word") in (None, *range(101))
    assert all(type(number) is int for number in answer.numbers("word"))


def test_a_missing_certificate_file_is_explained(server, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    monkeypatch.setattr(Endpoint, "is_local", False)
    assert (refusal(server).code, server.requests) == ("unavailable", [])
