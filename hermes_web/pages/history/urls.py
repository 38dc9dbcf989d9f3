from hermes_web.pages.routing import route

app_name = "history"
urlpatterns = [
    route("history/", "history.views.index", name="index"),
    route("history/at/", "history.views.at", name="at"),
    route("history/compare/", "history.views.compare", name="compare"),
    route("history/entries/<lineage>/", "history.views.entry", name="entry"),
    route("history/<change_id>/", "history.views.change", name="change"),
    route("history/<change_id>/undo/", "history.going_back.undo", name="undo"),
    route("history/<change_id>/restore/", "history.going_back.restore", name="restore"),
    route("api/history", "history.views.as_json", name="api"),
]
