from django.urls import path

from hermes_web.pages.doctor import views

app_name = "doctor"
urlpatterns = [
    path("doctor/", views.index, name="index"),
    path("doctor/<check>/fix/", views.fix, name="fix"),
]
