from hermes_web.pages.routing import route

app_name = "search"
urlpatterns = [
    route("search/", "search.views.index", name="index"),
    route("api/search", "search.views.as_json", name="api"),
]
