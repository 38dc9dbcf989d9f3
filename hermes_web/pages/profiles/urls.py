from hermes_web.pages.routing import route

app_name = "profiles"
urlpatterns = [
    route("profiles/copy/entry/<store>/<entry_id>/", "profiles.views.copy_entry", name="copy_entry"),
    route("profiles/copy/skill/<path:path>", "profiles.views.copy_skill", name="copy_skill"),
]
