from django.urls import path

from hermes_web.pages.privacy.erase import views

app_name = "erase"
urlpatterns = [
    path("settings/erase/", views.index, name="index"),
    path("settings/erase/recover", views.recover, name="recover"),
]
