from hermes_web.pages.routing import route

app_name = "memory"
urlpatterns = [
    route("memory/", "memory.views.index", name="index"),
    route("memory/prompt/", "memory.views.prompt", name="prompt"),
    route("memory/soul/", "memory.files.soul", name="soul"),
    route("memory/<store>/raw/", "memory.files.raw", name="raw"),
    route("memory/<store>/repair/", "memory.files.repair", name="repair"),
    route("memory/<store>/new/", "memory.entries.add", name="add"),
    route("memory/<store>/entries/<entry_id>/", "memory.entries.edit", name="edit"),
    route("memory/<store>/entries/<entry_id>/actions", "memory.views.actions", name="actions"),
    route("memory/<store>/entries/<entry_id>/remove", "memory.entries.remove", name="remove"),
    route("memory/<store>/entries/<entry_id>/move", "memory.entries.move", name="move"),
    route("memory/<store>/entries/<entry_id>/reorder", "memory.entries.reorder", name="reorder"),
    route("api/memory", "memory.views.as_json", name="api"),
]
