from hermes_web.pages.routing import route

app_name = "origins"
urlpatterns = [
    route("history/memory/past/", "origins.views.reconstructed", name="past"),
    route("history/memory/past/bring-back", "origins.views.bring_back", name="bring_back"),
    route("origins/<change_id>/", "origins.views.source", name="source"),
    route("settings/recording/", "origins.recording.index", name="recording"),
    route("settings/recording/plugin", "origins.recording.plugin", name="plugin"),
    route("settings/recording/autostart", "origins.recording.start_at_login", name="autostart"),
]
