from django.urls import path

from hermes_web.pages.inbox import deciding, pinning, views

app_name = "inbox"
urlpatterns = [
    path("inbox/", views.index, name="index"),
    path("inbox/reopen", deciding.reopen, name="reopen"),
    path("inbox/all/<verb>", deciding.decide_all, name="decide_all"),
    path("inbox/items/<item_id>/edit/", deciding.edit, name="edit"),
    path("inbox/items/<item_id>/<verb>", deciding.decide, name="decide"),
    path("memory/<store>/entries/<entry_id>/pin", pinning.pin, name="pin"),
    path("memory/<store>/entries/<entry_id>/unpin", pinning.unpin, name="unpin"),
]
