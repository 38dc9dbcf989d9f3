"""Every route. Each area's package has a `urls` module with an `app_name`."""

from django.urls import include, path
from django.views.i18n import set_language

from hermes_web.pages import errors, frame

urlpatterns = [
    path("pulse", frame.pulse, name="pulse"),
    path("frame", frame.bare, name="frame"),
    path("language", set_language, name="language"),
    path("", include("hermes_web.pages.upkeep.assist.urls")),
    path("", include("hermes_web.pages.backup.urls")),
    path("", include("hermes_web.pages.doctor.urls")),
    path("", include("hermes_web.pages.privacy.erase.urls")),
    path("", include("hermes_web.pages.upkeep.graph.urls")),
    path("", include("hermes_web.pages.timeline.history.urls")),
    path("", include("hermes_web.pages.inbox.urls")),
    path("", include("hermes_web.pages.recall.meaning.urls")),
    path("", include("hermes_web.pages.memory.urls")),
    path("", include("hermes_web.pages.timeline.origins.urls")),
    path("", include("hermes_web.pages.overview.urls")),
    path("", include("hermes_web.pages.setup.profiles.urls")),
    path("", include("hermes_web.pages.providers.urls")),
    path("", include("hermes_web.pages.upkeep.report.urls")),
    path("", include("hermes_web.pages.recall.search.urls")),
    path("", include("hermes_web.pages.privacy.secrets.urls")),
    path("", include("hermes_web.pages.sessions.urls")),
    path("", include("hermes_web.pages.setup.settings.urls")),
    path("", include("hermes_web.pages.skills.urls")),
    path("", include("hermes_web.pages.doctor.snapshot.urls")),
    path("", include("hermes_web.pages.sync.urls")),
    path("", include("hermes_web.pages.upkeep.tidy.urls")),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.crashed
