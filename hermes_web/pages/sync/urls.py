from hermes_web.pages.routing import route

app_name = "sync"
urlpatterns = [
    route("settings/sync/", "sync.views.index", name="index"),
    route("settings/sync/now", "sync.views.sync_now", name="now"),
    route("settings/sync/deletion", "sync.views.deletion", name="deletion"),
    route("settings/sync/forget", "sync.views.forget", name="forget"),
    route("settings/sync/off", "sync.views.turn_off", name="off"),
]
