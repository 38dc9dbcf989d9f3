from django.urls import path

from hermes_web.pages.timeline.history import going_back, views

app_name = "history"
urlpatterns = [
    path("history/", views.index, name="index"),
    path("history/at/", views.at, name="at"),
    path("history/compare/", views.compare, name="compare"),
    path("history/entries/<lineage>/", views.entry, name="entry"),
    path("history/<change_id>/", views.change, name="change"),
    path("history/<change_id>/undo/", going_back.undo, name="undo"),
    path("history/<change_id>/restore/", going_back.restore, name="restore"),
    path("api/history", views.as_json, name="api"),
]
