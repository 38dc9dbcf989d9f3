from hermes_web.pages.routing import route

app_name = "tidy"
urlpatterns = [
    route("tidy/", "tidy.views.index", name="index"),
    route("tidy/apply", "tidy.views.apply", name="apply"),
    route("tidy/dismiss", "tidy.views.dismiss", name="dismiss"),
    route("tidy/bring-back", "tidy.views.bring_back", name="bring_back"),
    route("tidy/refused/<write_id>/add", "tidy.views.add_refused", name="add_refused"),
    route("tidy/importance/", "tidy.views.importance", name="importance"),
    route("tidy/prune/<store>/", "tidy.views.prune_file", name="prune"),
    route("tidy/shelves/", "tidy.places.list_shelves", name="shelves"),
    route("tidy/shelves/<store>/remove", "tidy.places.remove_shelf", name="remove_shelf"),
    route("tidy/to-skill/<store>/<entry_id>/", "tidy.places.make_skill", name="to_skill"),
]
