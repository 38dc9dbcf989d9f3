"""Who may use the dashboard. Listening on loopback keeps out neither other users nor other web pages."""

import hmac
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import DisallowedHost
from django.http import HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.utils.crypto import constant_time_compare
from django.utils.http import escape_leading_slashes

from hermes_web.message import msg
from hermes_web.pages import errors, forms
from hermes_web.pages.request import SITE_KEY, Request

_ESTABLISHED = "01"


class _TokenForm(forms.Form):
    token = forms.Text(strip=True)


def peer_user_id(address: str, port: str, server_port: str) -> str:
    """Return the local user at the other end of a connection. Only Linux tells.

    The result is empty if the peer is on another computer or cannot be found.
    """
    with suppress(OSError, ValueError):
        client, server = f"{_kernel_address(address)}:{int(port):04X}", f":{int(server_port):04X}"
        # The table can skip a row while it changes, so a miss is tried again.
        for table in ("tcp", "tcp6", "tcp", "tcp6"):
            with suppress(FileNotFoundError), Path("/proc/net", table).open(encoding="ascii") as rows:
                for fields in (row.split() for row in rows if client in row):
                    if (
                        fields[1].endswith(client)
                        and fields[2].endswith(server)
                        and fields[3] == _ESTABLISHED
                    ):
                        return fields[7]
    return ""


def _kernel_address(address: str) -> str:
    """Return an IP address as /proc/net/tcp writes it."""
    packed = socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)
    words = (int.from_bytes(packed[i : i + 4], sys.byteorder) for i in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words)


_COOKIE_AGE = 30 * 86_400


class AccessMiddleware:
    """Let a request through only with the launch token, or with the cookie that it was exchanged for."""

    def __init__(self, get_response: Callable[[Request], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: Request) -> HttpResponseBase:
        request.served = request.META[SITE_KEY]
        response = self._respond(request)
        response.headers.setdefault("Cache-Control", "no-store")
        response["Cross-Origin-Resource-Policy"] = "same-origin"
        return response

    def _respond(self, request: Request) -> HttpResponseBase:
        try:
            request.get_host()
        except DisallowedHost:
            reason = msg("This server does not answer to that name. Start it with --allow-host to add one.")
            return errors.denied(request, 403, "forbidden", reason)
        if request.path_info == "/healthz":
            return HttpResponse("ok\n", content_type="text/plain")
        if _is_from_another_page(request):
            return errors.denied(request, 403, "forbidden", msg("Other web pages may not use this server."))
        token = request.served.token
        if constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}"):
            # No other page can make a browser send this header, so there is nothing to forge.
            request._dont_enforce_csrf_checks = True  # type: ignore[attr-defined]
            return self.get_response(request)
        if request.method == "GET" and constant_time_compare(_TokenForm.from_query(request).token, token):
            return _exchange_token_for_cookie(request)
        if constant_time_compare(request.COOKIES.get(_cookie_name(token), ""), _cookie_value(request)):
            return self.get_response(request)
        reason = msg("Open the link that hermes-web printed when it started, or give its token.")
        return errors.denied(request, 401, "unauthorized", reason)


def _is_from_another_page(request: Request) -> bool:
    """Return whether another site made the request. Following a link is allowed.

    Another port of localhost counts as "same-site".
    """
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    return is_foreign and not (
        request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    )


def _exchange_token_for_cookie(request: Request) -> HttpResponse:
    """Set the cookie, and redirect to the same address without the token."""
    query = request.GET.copy()
    del query["token"]
    path = escape_leading_slashes(request.get_full_path().partition("?")[0])
    response = HttpResponseRedirect(f"{path}?{query.urlencode()}" if query else path)
    name = _cookie_name(request.served.token)
    response.set_cookie(name, _cookie_value(request), max_age=_COOKIE_AGE, httponly=True, samesite="Lax")
    return response


def _cookie_name(token: str) -> str:
    return f"hermes_web_{_sign(token, 'name')[:8]}"


def _cookie_value(request: Request) -> str:
    """Sign the peer's user id, because browsers send a cookie to every port, another user's too."""
    connection = (str(request.META.get(key, "")) for key in ("REMOTE_ADDR", "REMOTE_PORT", "SERVER_PORT"))
    return _sign(request.served.token, f"user {peer_user_id(*connection)}")


def _sign(token: str, purpose: str) -> str:
    return hmac.new(token.encode(), purpose.encode(), "sha256").hexdigest()
