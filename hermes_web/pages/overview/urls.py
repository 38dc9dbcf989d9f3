from hermes_web.pages.routing import route

app_name = "overview"
urlpatterns = [
    route("", "overview.views.index", name="index"),
    route("create-home", "overview.views.create_home", name="create_home"),
]
