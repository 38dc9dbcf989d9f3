"""Requests as a reverse proxy passes them on: plain HTTP to us, from a browser that is on HTTPS."""

import re
import socket
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

from hermes_web.errors import Invalid
from hermes_web.pages.proxy import PublicUrl
from tests.support.fronts import COMMAND


@pytest.mark.parametrize("url", ["hermes.example.org", "https://example.org/hermes", "https://*", "ftp://a"])
def test_an_address_that_cannot_work_is_refused(url):
    with pytest.raises(Invalid):
        PublicUrl.parse(url)


@pytest.mark.parametrize("host", ["hermes.example.org", "hermes.example.org:8443"])
def test_forms_work_from_the_public_address_and_from_no_other(home, host):
    public, cookies = "https://hermes.example.org:8443", {}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def ask(path, form=None, **headers):
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            sent = {"Host": host, "Cookie": "; ".join(cookies.values()), **headers}
            sent["Content-Type"] = "application/x-www-form-urlencoded"
            connection.request("POST" if form else "GET", path, form and urlencode(form), sent)
            response = connection.getresponse()
            for cookie in response.headers.get_all("Set-Cookie", []):
                assert cookie.endswith("; Secure")
                cookies[cookie.partition("=")[0].strip()] = cookie.partition(";")[0].strip()
            return response.status, response.read().decode()

    command = [COMMAND, "serve", "--no-open", "--port", str(port), "--public-url", public, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            url = next(line for line in process.stdout if '"url"' in line).split('"')[3]
            assert ask("/snapshot/")[0] == 401
            assert ask(url.removeprefix(public))[0] == 302
            token = re.search(r'csrfmiddlewaretoken" value="(\w+)', ask("/snapshot/")[1])[1]
            form = {"csrfmiddlewaretoken": token, "text": "Through the proxy."}
            assert ask("/snapshot/notes", form, Origin="https://other.example.org")[0] == 403
            assert ask("/snapshot/", Host="other.example.org")[0] == 403
            assert not (home / "hermes-web").exists()
            assert ask("/snapshot/notes", form, Origin=public)[0] == 302
            assert "Through the proxy." in ask("/snapshot/")[1]
        finally:
            process.terminate()
