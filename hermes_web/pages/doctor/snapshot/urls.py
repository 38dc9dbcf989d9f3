from django.urls import path

from hermes_web.pages.doctor.snapshot import views

app_name = "snapshot"
urlpatterns = [
    path("snapshot/", views.index, name="index"),
    path("snapshot/download", views.download, name="download"),
    path("snapshot/notes/", views.add_note, name="add_note"),
    path("snapshot/notes/<note_id>/remove", views.remove_note, name="remove_note"),
]
