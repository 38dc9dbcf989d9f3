from django.urls import path

from hermes_web.pages.setup.settings import views

app_name = "settings"
urlpatterns = [path("settings/", views.index, name="index")]
