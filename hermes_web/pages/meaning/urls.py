from hermes_web.pages.routing import route

app_name = "meaning"
urlpatterns = [
    route("settings/meaning/", "meaning.installing.index", name="settings"),
    route("settings/meaning/install", "meaning.installing.install", name="install"),
    route("settings/meaning/cancel", "meaning.installing.cancel", name="cancel"),
    route("settings/meaning/remove", "meaning.installing.remove", name="remove"),
]
