from hermes_web.pages.routing import route

app_name = "sessions"
# Only a conversation's address ends in a slash, so no id can be taken for another page.
urlpatterns = [
    route("sessions/", "sessions.finding.index", name="index"),
    route("sessions/state", "sessions.finding.state", name="state"),
    route("sessions/delete", "sessions.deleting.delete", name="delete"),
    route("sessions/export", "sessions.deleting.export_all", name="export_all"),
    route("sessions/<path:name>/memory", "sessions.reading.memory", name="memory"),
    route("sessions/<path:name>/export", "sessions.reading.download", name="export"),
    route("sessions/<path:name>/messages/<int:number>", "sessions.reading.whole_message", name="message"),
    route("sessions/<path:name>/messages/<int:number>/around", "sessions.reading.around", name="around"),
    route("sessions/<path:name>/", "sessions.reading.conversation", name="conversation"),
    route("api/sessions/search", "sessions.finding.as_json", name="api"),
]
