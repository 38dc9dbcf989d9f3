from django.urls import path

from hermes_web.pages.memory import entries, files, views

app_name = "memory"
urlpatterns = [
    path("memory/", views.index, name="index"),
    path("memory/prompt/", views.prompt, name="prompt"),
    path("memory/soul/", files.soul, name="soul"),
    path("memory/<store>/raw/", files.raw, name="raw"),
    path("memory/<store>/repair/", files.repair, name="repair"),
    path("memory/<store>/new/", entries.add, name="add"),
    path("memory/<store>/entries/<entry_id>/", entries.edit, name="edit"),
    path("memory/<store>/entries/<entry_id>/actions", views.actions, name="actions"),
    path("memory/<store>/entries/<entry_id>/remove", entries.remove, name="remove"),
    path("memory/<store>/entries/<entry_id>/move", entries.move, name="move"),
    path("memory/<store>/entries/<entry_id>/reorder", entries.reorder, name="reorder"),
    path("api/memory", views.as_json, name="api"),
]
