from django.urls import path

from hermes_web.pages.timeline.origins import recording, views

app_name = "origins"
urlpatterns = [
    path("history/memory/past/", views.reconstructed, name="past"),
    path("history/memory/past/bring-back", views.bring_back, name="bring_back"),
    path("origins/<change_id>/", views.source, name="source"),
    path("settings/recording/", recording.index, name="recording"),
    path("settings/recording/plugin", recording.plugin, name="plugin"),
    path("settings/recording/autostart", recording.start_at_login, name="autostart"),
]
