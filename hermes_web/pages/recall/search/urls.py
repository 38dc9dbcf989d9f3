from django.urls import path

from hermes_web.pages.recall.search import views

app_name = "search"
urlpatterns = [
    path("search/", views.index, name="index"),
    path("api/search", views.as_json, name="api"),
]
