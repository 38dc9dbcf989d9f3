from django.urls import path

from hermes_web.pages.upkeep.graph import bulletins, deleting, editing, views

app_name = "graph"
urlpatterns = [
    path("graph/", views.index, name="index"),
    path("graph/neighbours", views.neighbours, name="neighbours"),
    path("graph/link", editing.link, name="link"),
    path("graph/unlink", editing.unlink, name="unlink"),
    path("graph/type", editing.set_type, name="type"),
    path("graph/delete/", deleting.confirm, name="delete"),
    path("graph/bulletin/", bulletins.index, name="bulletin"),
    path("api/graph", views.as_json, name="api"),
]
