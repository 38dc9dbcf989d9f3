from django.urls import path

from hermes_web.pages.sessions import deleting, finding, reading

app_name = "sessions"
# Only a conversation's address ends in a slash, so no id can be taken for another page.
urlpatterns = [
    path("sessions/", finding.index, name="index"),
    path("sessions/state", finding.state, name="state"),
    path("sessions/delete", deleting.delete, name="delete"),
    path("sessions/export", deleting.export_all, name="export_all"),
    path("sessions/<path:name>/memory", reading.memory, name="memory"),
    path("sessions/<path:name>/export", reading.download, name="export"),
    path("sessions/<path:name>/messages/<int:number>", reading.whole_message, name="message"),
    path("sessions/<path:name>/messages/<int:number>/around", reading.around, name="around"),
    path("sessions/<path:name>/", reading.conversation, name="conversation"),
    path("api/sessions/search", finding.as_json, name="api"),
]
