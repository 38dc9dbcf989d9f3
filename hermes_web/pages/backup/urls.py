from hermes_web.pages.routing import route

app_name = "backup"
urlpatterns = [
    route("settings/backup/", "backup.views.index", name="index"),
    route("settings/backup/create", "backup.views.create", name="create"),
    route("settings/backup/open", "backup.views.open_backup", name="open"),
    route("settings/backup/follow", "backup.views.follow", name="follow"),
    route("settings/backup/<job_id>/download", "backup.views.download", name="download"),
    route("settings/backup/<job_id>/restore", "backup.views.restore", name="restore"),
    route("settings/backup/<job_id>/discard", "backup.views.discard", name="discard"),
]
