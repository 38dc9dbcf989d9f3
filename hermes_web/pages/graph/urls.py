from hermes_web.pages.routing import route

app_name = "graph"
urlpatterns = [
    route("graph/", "graph.views.index", name="index"),
    route("graph/neighbours", "graph.views.neighbours", name="neighbours"),
    route("graph/link", "graph.editing.link", name="link"),
    route("graph/unlink", "graph.editing.unlink", name="unlink"),
    route("graph/type", "graph.editing.set_type", name="type"),
    route("graph/delete/", "graph.deleting.confirm", name="delete"),
    route("graph/bulletin/", "graph.bulletins.index", name="bulletin"),
    route("api/graph", "graph.views.as_json", name="api"),
]
