from hermes_web.pages.routing import route

app_name = "doctor"
urlpatterns = [
    route("doctor/", "doctor.views.index", name="index"),
    route("doctor/<check>/fix/", "doctor.views.fix", name="fix"),
]
