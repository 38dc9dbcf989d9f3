from hermes_web.pages.routing import route

app_name = "settings"
urlpatterns = [route("settings/", "settings.views.index", name="index")]
