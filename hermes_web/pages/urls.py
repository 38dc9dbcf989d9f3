"""Every route. Each area is a module with an `app_name` and its own `urlpatterns`."""

from django.urls import path
from django.views.i18n import set_language

from hermes_web.pages import errors, frame
from hermes_web.pages.areas import Area

# An address is tried on the areas in turn, which loads them. So the first page and search come first.
urlpatterns = [
    path("pulse", frame.pulse, name="pulse"),
    path("frame", frame.empty_frame, name="frame"),
    path("language", set_language, name="language"),
    Area("overview", ""),
    Area("assist"),
    Area("sessions", "sessions/"),
    Area("away", "inbox/away/"),
    Area("backup", "settings/backup/"),
    Area("doctor", "doctor/"),
    Area("erase", "settings/erase/"),
    Area("graph", "graph/"),
    Area("projects", "history/projects/"),  # Before history, which would take it for a change.
    Area("history", "history/"),
    Area("inbox", "inbox/"),
    Area("lessons", "lessons/"),
    Area("meaning"),
    Area("memory", "memory/"),
    Area("origins"),
    Area("overflow"),
    Area("profiles"),
    Area("prompt", "memory/prompt/"),
    Area("providers", "providers/"),
    Area("report", "report/"),
    Area("rules"),
    Area("search", "search/"),
    Area("secrets", "secrets/"),
    Area("settings", "settings/"),
    Area("shelves"),
    Area("skills", "skills/"),
    Area("snapshot", "snapshot/"),
    Area("sync", "settings/sync/"),
    Area("tidy", "tidy/"),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error
