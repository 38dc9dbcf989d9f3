from django.urls import path

from hermes_web.pages.settings import views

app_name = "settings"
urlpatterns = [path("settings/", views.index, name="index")]
