from hermes_web.pages.routing import route

app_name = "erase"
urlpatterns = [
    route("settings/erase/", "erase.views.index", name="index"),
    route("settings/erase/recover", "erase.views.recover", name="recover"),
]
