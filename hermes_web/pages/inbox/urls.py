from hermes_web.pages.routing import route

app_name = "inbox"
urlpatterns = [
    route("inbox/", "inbox.views.index", name="index"),
    route("inbox/reopen", "inbox.deciding.reopen", name="reopen"),
    route("inbox/all/<verb>", "inbox.deciding.decide_all", name="decide_all"),
    route("inbox/items/<item_id>/edit/", "inbox.deciding.edit", name="edit"),
    route("inbox/items/<item_id>/<verb>", "inbox.deciding.decide", name="decide"),
    route("memory/<store>/entries/<entry_id>/pin", "inbox.pinning.pin", name="pin"),
    route("memory/<store>/entries/<entry_id>/unpin", "inbox.pinning.unpin", name="unpin"),
]
