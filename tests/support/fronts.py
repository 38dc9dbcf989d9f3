"""The product's fronts, as tests drive them: the command line, the pages and a real server."""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from click.testing import CliRunner
from django.test import Client

from hermes_web.app import wiring
from hermes_web.app.site import Site
from hermes_web.cli.root import root
from hermes_web.pages import wsgi
from hermes_web.pages.request import SITE_KEY

COMMAND = Path(sys.executable).with_name("hermes-web")


class Cli:
    def __call__(self, *arguments, status=0, stdin=None):
        result = CliRunner().invoke(root, [str(a) for a in arguments], input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, status=0, stdin=None):
        return json.loads(self(*arguments, "--json", status=status, stdin=stdin).stdout)


@contextmanager
def client_for(workspace):
    with Site(wiring.Options(workspace.home, workspace.folder.parent), workers=lambda _: []) as site:
        wsgi.application(site)
        client = Client(
            headers={"Authorization": f"Bearer {site.token}", "Host": "127.0.0.1"}, **{SITE_KEY: site}
        )
        client.site = site
        yield client


class Server:
    """`hermes-web serve` in a process of its own, on a free port."""

    def __init__(self, *command, argv=None, **popen):
        self.log = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        argv = argv or [COMMAND, *(command or ["serve"]), "--no-open", "--port", "0"]
        self.process = subprocess.Popen(
            argv, stdout=subprocess.PIPE, stderr=self.log, encoding="utf-8", **popen
        )
        found = next(
            filter(None, (re.search(r"(http://\S+)/\?token=(\S+)", x) for x in self.process.stdout)), None
        )
        assert found, self.errors()
        self.launch_url, self.url, self.token = found[0], found[1], found[2]

    def get(self, path):
        request = Request(self.url + path, headers={"Authorization": f"Bearer {self.token}"})
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            return response.read().decode()

    def errors(self):
        self.log.seek(0)
        return self.log.read()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=60)
        errors = self.errors()
        self.log.close()
        assert "Traceback" not in errors, errors


def eventually(condition, patience=60):
    """Wait for a background worker. The patience is no measure of speed: it only ends a hopeless wait."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.03)
    return result
