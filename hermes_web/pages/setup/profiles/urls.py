from django.urls import path

from hermes_web.pages.setup.profiles import views

app_name = "profiles"
urlpatterns = [
    path("profiles/copy/entry/<store>/<entry_id>/", views.copy_entry, name="copy_entry"),
    path("profiles/copy/skill/<path:path>", views.copy_skill, name="copy_skill"),
]
