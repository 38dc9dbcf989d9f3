from django.urls import path

from hermes_web.pages.upkeep.tidy import places, views

app_name = "tidy"
urlpatterns = [
    path("tidy/", views.index, name="index"),
    path("tidy/apply", views.apply, name="apply"),
    path("tidy/dismiss", views.dismiss, name="dismiss"),
    path("tidy/bring-back", views.bring_back, name="bring_back"),
    path("tidy/refused/<write_id>/add", views.add_refused, name="add_refused"),
    path("tidy/importance/", views.importance, name="importance"),
    path("tidy/prune/<store>/", views.prune_file, name="prune"),
    path("tidy/shelves/", places.list_shelves, name="shelves"),
    path("tidy/shelves/<store>/remove", places.remove_shelf, name="remove_shelf"),
    path("tidy/to-skill/<store>/<entry_id>/", places.make_skill, name="to_skill"),
]
