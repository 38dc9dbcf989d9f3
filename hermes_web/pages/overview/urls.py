from django.urls import path

from hermes_web.pages.overview import views

app_name = "overview"
urlpatterns = [
    path("", views.index, name="index"),
    path("create-home", views.create_home, name="create_home"),
]
