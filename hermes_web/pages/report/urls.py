from hermes_web.pages.routing import route

app_name = "report"
urlpatterns = [
    route("report/", "report.views.index", name="index"),
    route("report/download", "report.views.download", name="download"),
]
