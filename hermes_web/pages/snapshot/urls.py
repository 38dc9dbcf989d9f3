from hermes_web.pages.routing import route

app_name = "snapshot"
urlpatterns = [
    route("snapshot/", "snapshot.views.index", name="index"),
    route("snapshot/download", "snapshot.views.download", name="download"),
    route("snapshot/notes/", "snapshot.views.add_note", name="add_note"),
    route("snapshot/notes/<note_id>/remove", "snapshot.views.remove_note", name="remove_note"),
]
