"""Every route. Each area is a module with an `app_name` and its own `urlpatterns`."""

from django.urls import include, path
from django.views.i18n import set_language

from hermes_web.pages import errors, frame

urlpatterns = [
    path("pulse", frame.pulse, name="pulse"),
    path("frame", frame.empty_frame, name="frame"),
    path("language", set_language, name="language"),
    path("", include("hermes_web.pages.assist")),
    path("", include("hermes_web.pages.away")),
    path("", include("hermes_web.pages.backup")),
    path("", include("hermes_web.pages.doctor")),
    path("", include("hermes_web.pages.erase")),
    path("", include("hermes_web.pages.graph")),
    path("", include("hermes_web.pages.projects")),  # Before history, which would take it for a change.
    path("", include("hermes_web.pages.history")),
    path("", include("hermes_web.pages.inbox")),
    path("", include("hermes_web.pages.lessons")),
    path("", include("hermes_web.pages.meaning")),
    path("", include("hermes_web.pages.memory")),
    path("", include("hermes_web.pages.origins")),
    path("", include("hermes_web.pages.overflow")),
    path("", include("hermes_web.pages.overview")),
    path("", include("hermes_web.pages.profiles")),
    path("", include("hermes_web.pages.prompt")),
    path("", include("hermes_web.pages.providers")),
    path("", include("hermes_web.pages.report")),
    path("", include("hermes_web.pages.rules")),
    path("", include("hermes_web.pages.search")),
    path("", include("hermes_web.pages.secrets")),
    path("", include("hermes_web.pages.sessions")),
    path("", include("hermes_web.pages.settings")),
    path("", include("hermes_web.pages.shelves")),
    path("", include("hermes_web.pages.skills")),
    path("", include("hermes_web.pages.snapshot")),
    path("", include("hermes_web.pages.sync")),
    path("", include("hermes_web.pages.tidy")),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error
