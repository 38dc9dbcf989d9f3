"""Every route. Each area's package has a `urls` module with an `app_name`."""

from pathlib import Path

from django.urls import include, path
from django.views.i18n import set_language

from hermes_web.pages import errors, frame

_AREAS = sorted(file.parent.name for file in Path(__file__).parent.glob("*/urls.py"))

urlpatterns = [
    path("pulse", frame.pulse, name="pulse"),
    path("frame", frame.bare, name="frame"),
    path("language", set_language, name="language"),
    *(path("", include(f"hermes_web.pages.{area}.urls")) for area in _AREAS),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.crashed
