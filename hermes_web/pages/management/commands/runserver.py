"""`manage.py runserver`: Django's reloading server around the same site as `hermes-web serve`."""

import atexit
from typing import Any

from django.core.management.base import CommandError
from django.core.management.commands import runserver

from hermes_web.app import wiring
from hermes_web.app.site import Site
from hermes_web.errors import Refusal
from hermes_web.pages import wsgi


class Command(runserver.Command):
    default_port = "8722"
    addr: str

    def get_handler(self, *args: Any, **options: Any) -> Any:
        try:
            self.site = Site(wiring.read_options())
        except Refusal as refusal:
            raise CommandError(refusal) from refusal
        atexit.register(self.site.close)
        return wsgi.application(self.site, [self.addr])

    def on_bind(self, server_port: int) -> None:
        self.stdout.write(f"hermes-web is at {wsgi.launch_url(self.site, self.addr, server_port)}")
        self.stdout.flush()
