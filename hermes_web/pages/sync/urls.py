from django.urls import path

from hermes_web.pages.sync import views

app_name = "sync"
urlpatterns = [
    path("settings/sync/", views.index, name="index"),
    path("settings/sync/now", views.sync_now, name="now"),
    path("settings/sync/deletion", views.deletion, name="deletion"),
    path("settings/sync/forget", views.forget, name="forget"),
    path("settings/sync/off", views.turn_off, name="off"),
]
