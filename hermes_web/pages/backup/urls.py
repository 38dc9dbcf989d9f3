from django.urls import path

from hermes_web.pages.backup import views

app_name = "backup"
urlpatterns = [
    path("settings/backup/", views.index, name="index"),
    path("settings/backup/create", views.create, name="create"),
    path("settings/backup/open", views.open_backup, name="open"),
    path("settings/backup/follow", views.follow, name="follow"),
    path("settings/backup/<job_id>/download", views.download, name="download"),
    path("settings/backup/<job_id>/restore", views.restore, name="restore"),
    path("settings/backup/<job_id>/discard", views.discard, name="discard"),
]
