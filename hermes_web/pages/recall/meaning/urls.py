from django.urls import path

from hermes_web.pages.recall.meaning import installing

app_name = "meaning"
urlpatterns = [
    path("settings/meaning/", installing.index, name="settings"),
    path("settings/meaning/install", installing.install, name="install"),
    path("settings/meaning/cancel", installing.cancel, name="cancel"),
    path("settings/meaning/remove", installing.remove, name="remove"),
]
