"""The one place that calls the user's model: through Hermes, or over OpenAI's chat protocol."""

import asyncio
import json
import re
import threading
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NamedTuple

from hermes_web.errors import Busy, OverLimit, Refusal, Unavailable
from hermes_web.llm import through_hermes
from hermes_web.llm.endpoint import Endpoint
from hermes_web.llm.question import Answer, BadAnswer, Question, read_answer
from hermes_web.message import msg
from hermes_web.text import secrets

if TYPE_CHECKING:
    import httpx

MAX_REPLY_BYTES = 1024 * 1024
_MAX_RETRY_DELAY = 10
_REASONING_TOKENS = 8000
"""A model that wants `max_completion_tokens` counts its hidden reasoning against that limit."""
_SHORTEST_KEY = 8
"""A local server's key is often a plain word, such as “ollama”, which is no secret."""


class TimedOut(Unavailable):
    code = "timeout"


class _Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: str


def ask(endpoint: Endpoint, question: Question) -> Answer:
    """Send the question to `endpoint`, and nowhere else whatever it replies. Never call this under a lock."""
    import httpx

    if question.size > endpoint.budget:
        raise over_budget(endpoint, question.size)
    try:
        if endpoint.home:
            messages, most = outgoing_messages(endpoint, question), question.max_tokens
            said = through_hermes.complete(endpoint.home, messages, most, endpoint.timeout)
            return _answer_from_hermes(endpoint, question, said)
        reply = _send_in_thread(endpoint, question).result(endpoint.timeout + 1)
    except TimeoutError:
        message = msg(
            "%(host)s did not answer within %(seconds)s s. Try again, or raise the timeout in the model "
            "settings.",
            host=endpoint.host,
            seconds=endpoint.timeout,
        )
        raise TimedOut(message) from None
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, ValueError, OSError) as error:
        # The last three come of a bad proxy or certificate setting.
        message = msg(
            "The connection to %(host)s failed (%(cause)s). Check that the server runs, and the model "
            "settings.",
            host=endpoint.host,
            cause=_safe_quote(endpoint, str(error)) or type(error).__name__,
        )
        raise Unavailable(message) from None
    if reply.status != 200:
        raise _refusal(endpoint, reply)
    content, usage = _content(endpoint, reply.body), _parse_json(reply.body).get("usage")
    return _answer(endpoint, question, content, usage.get("total_tokens") if isinstance(usage, dict) else 0)


def _answer(endpoint: Endpoint, question: Question, content: str, tokens: object) -> Answer:
    fields = read_answer(_without_key(endpoint, content), question.schema).fields
    return Answer(fields, max(Answer({"": tokens}).number("") or 0, 0))


def _answer_from_hermes(endpoint: Endpoint, question: Question, said: dict[str, Any]) -> Answer:
    if "error" not in said:
        if len(text := str(said.get("text"))) > MAX_REPLY_BYTES:
            raise BadAnswer(msg("The model's answer passed 1 MB, so it was dropped. Try again."))
        return _answer(endpoint, question, text, said.get("tokens"))
    status = said.get("status")
    # A provider that refuses a key tends to quote part of it.
    cause = f"HTTP {status}" if status in (401, 403) else _safe_quote(endpoint, str(said["error"]))
    message = msg(
        "Hermes could not ask %(host)s (%(cause)s). Check that Hermes itself still answers you.",
        host=endpoint.host,
        cause=cause,
    )
    raise Busy(message) if status in (429, 503) else Unavailable(message)


def over_budget(endpoint: Endpoint, size: int) -> OverLimit:
    """Return the refusal for a question of `size` characters."""
    return OverLimit(
        msg(
            "This would send %(size)s characters, and the limit is %(budget)s. Raise it in the model "
            "settings.",
            size=f"{size:,}",
            budget=f"{endpoint.budget:,}",
        )
    )


def outgoing_messages(endpoint: Endpoint, question: Question) -> list[dict[str, str]]:
    """Return the messages exactly as they are sent."""
    return [
        {"role": "system", "content": question.instructions},
        {"role": "user", "content": secrets.mask(_without_key(endpoint, question.material))},
    ]


def _send_in_thread(endpoint: Endpoint, question: Question) -> Future[_Reply]:
    """Send on a new thread, since the caller may run an event loop, and a name lookup cannot be stopped."""
    future = Future[_Reply]()

    def work() -> None:
        try:
            future.set_result(asyncio.run(_send_with_retries(endpoint, question)))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, name="model", daemon=True).start()
    return future


async def _send_with_retries(endpoint: Endpoint, question: Question) -> _Reply:
    """Post the question, again with other optional fields if refused, and again if the server is busy.

    Asynchronous only for the deadline: httpx times each read, and a server can drip bytes for ever.
    """
    import httpx

    plain: dict[str, object] = {"model": endpoint.model, "messages": outgoing_messages(endpoint, question)}
    form = {
        "type": "json_schema",
        "json_schema": {"name": "answer", "strict": True, "schema": question.schema},
    }
    request = plain | {"response_format": form, "max_tokens": question.max_tokens, "temperature": 0.2}
    headers = {"Accept-Encoding": "identity"}
    if endpoint.key:
        headers["Authorization"] = f"Bearer {endpoint.key}"
    # A proxy from the environment would take text for a local model off the machine.
    client = httpx.AsyncClient(headers=headers, timeout=None, trust_env=not endpoint.is_local)
    async with asyncio.timeout(endpoint.timeout), client:
        reply = await _post(client, endpoint, request)
        while reply.status in (400, 422) and request != plain:
            request = _without_refused_field(request, reply, question) or plain
            reply = await _post(client, endpoint, request)
        if reply.status in (429, 503) and (pause := _retry_delay(reply)) < min(
            _MAX_RETRY_DELAY, endpoint.timeout
        ):
            await asyncio.sleep(pause)
            reply = await _post(client, endpoint, request)
        return reply


def _without_refused_field(
    request: dict[str, object], reply: _Reply, question: Question
) -> dict[str, object] | None:
    """Return the request without the optional field that the server names, or None if it names none.

    Servers and models differ in which they take, and a list of names would be outdated by the next model.
    """
    named = set(re.findall(r"\w+", reply.body.decode(errors="replace")))
    optional = ("max_tokens", "max_completion_tokens", "temperature", "response_format")
    if not (refused := next((field for field in optional if field in request and field in named), None)):
        return None
    rest = {field: value for field, value in request.items() if field != refused}
    if refused == "max_tokens" and "max_completion_tokens" in named:
        rest["max_completion_tokens"] = question.max_tokens + _REASONING_TOKENS
    return rest


async def _post(client: "httpx.AsyncClient", endpoint: Endpoint, request: dict[str, object]) -> _Reply:
    content, headers = json.dumps(request).encode(), {"Content-Type": "application/json"}
    async with client.stream("POST", endpoint.completions_url, content=content, headers=headers) as response:
        body = bytearray()
        async for chunk in response.aiter_raw():  # Raw, so that nothing small unpacks into something huge.
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise BadAnswer(msg("The model's answer passed 1 MB, so it was dropped. Try again."))
        return _Reply(response.status_code, bytes(body), response.headers.get("Retry-After", ""))


def _retry_delay(reply: _Reply) -> int:
    if not reply.retry_after:
        return 1
    return int(reply.retry_after) if reply.retry_after.isdecimal() else _MAX_RETRY_DELAY


def _content(endpoint: Endpoint, body: bytes) -> str:
    try:
        choice = _parse_json(body)["choices"][0]
        content, is_cut = choice["message"].get("content") or "", choice.get("finish_reason") == "length"
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    except (LookupError, TypeError, AttributeError):
        message = msg(
            "%(host)s did not answer as an OpenAI-compatible server does (%(cause)s). Check the address: "
            "it usually ends in /v1.",
            host=endpoint.host,
            cause=_error_text(endpoint, body) or "HTTP 200",
        )
        raise BadAnswer(message) from None
    if is_cut:
        raise BadAnswer(
            msg("The model's answer was cut off at its length limit. Try again, or use another model.")
        )
    return text


def _refusal(endpoint: Endpoint, reply: _Reply) -> Refusal:
    cause = ": ".join(filter(None, [f"HTTP {reply.status}", _error_text(endpoint, reply.body)]))
    values = {"host": endpoint.host, "cause": cause}
    if reply.status in (429, 503):
        return Busy(msg("%(host)s is busy, or your quota is used up (%(cause)s). Try again later.", **values))
    if reply.status in (401, 403):  # Its own words are left out: they tend to quote part of the key.
        return Unavailable(msg("%(host)s did not accept the key. Check it in the model settings.", **values))
    if reply.status == 402:
        return Unavailable(
            msg(
                "%(host)s asks for payment (%(cause)s). Add credit to your account there, or use another "
                "model.",
                **values,
            )
        )
    if reply.status >= 500:
        return Unavailable(
            msg(
                "%(host)s has a fault of its own (%(cause)s). Try again later; if it is your server, "
                "read its log.",
                **values,
            )
        )
    if 300 <= reply.status < 400:
        return Unavailable(
            msg(
                "%(host)s points to another address, and nothing was sent there. Correct the address.",
                **values,
            )
        )
    return Unavailable(
        msg(
            "%(host)s refused (%(cause)s). Check the address, the model's name and the limit on characters.",
            **values,
        )
    )


def _error_text(endpoint: Endpoint, body: bytes) -> str:
    found = _parse_json(body)
    error = found.get("error", found) if isinstance(found, dict) else None
    text = error.get("message") if isinstance(error, dict) else error
    return _safe_quote(endpoint, text) if isinstance(text, str) else ""


def _safe_quote(endpoint: Endpoint, text: str) -> str:
    """Return the server's words as one short line without secrets."""
    return Answer({"": secrets.mask(_without_key(endpoint, text)[:5000])}).line("", 200)


def _without_key(endpoint: Endpoint, text: str) -> str:
    return text.replace(endpoint.key, secrets.MASK) if len(endpoint.key) >= _SHORTEST_KEY else text


def _parse_json(body: bytes) -> Any:
    try:
        return json.loads(body.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None
