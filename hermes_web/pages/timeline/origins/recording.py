"""The settings tab for the plugin, and for starting the recorder at login."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from hermes_web.errors import Invalid
from hermes_web.message import msg
from hermes_web.pages import toasts
from hermes_web.pages.request import Request
from hermes_web.setup import autostart, plugin_install

_NO_AUTOSTART = msg(
    "Starting at login needs systemd or launchd. On this system, have a scheduled task run "
    "“hermes-web watch” at login."
)


@require_safe
def index(request: Request) -> HttpResponse:
    workspace = request.workspace
    context = {"plugin": plugin_install.status(workspace), "autostart": autostart.status(workspace)}
    return render(request, "origins/recording.html", {**context, "no_autostart": _NO_AUTOSTART})


@require_POST
def plugin(request: Request) -> HttpResponse:
    if "uninstall" in request.POST:
        plugin_install.uninstall(request.workspace)
        toasts.success(request, plugin_install.UNINSTALLED)
    else:
        plugin_install.install(request.workspace)
        toasts.success(request, plugin_install.INSTALLED)
    return redirect("origins:recording")


@require_POST
def start_at_login(request: Request) -> HttpResponse:
    if request.served.is_demo(request.workspace):
        raise Invalid(msg("The demo home is deleted when hermes-web stops, so there is nothing to record."))
    service = autostart.manager(request.workspace)
    status = autostart.uninstall(service) if "uninstall" in request.POST else autostart.install(service)
    (toasts.warning if status.failure else toasts.success)(request, status.message)
    return redirect("origins:recording")
