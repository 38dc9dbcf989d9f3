from django.urls import path

from hermes_web.pages.assist import conversations, endpoint, library, memory

app_name = "assist"
urlpatterns = [
    path("settings/model/", endpoint.settings, name="settings"),
    path("settings/model/reset", endpoint.reset, name="reset"),
    path("settings/model/test", endpoint.test, name="test"),
    path("assist/summary/", conversations.summarise_top, name="top"),
    path("assist/summary/<path:name>/", conversations.summarise, name="summary"),
    path("assist/review/<path:name>/", conversations.review, name="review"),
    path("assist/draft/", library.worth_a_skill, name="candidates"),
    path("assist/draft/<path:name>/", conversations.draft, name="draft"),
    path("assist/skill/<path:path>/", library.review, name="review_skill"),
    path("assist/merge/", library.merge, name="merge"),
    path("assist/tidy/", memory.advise, name="tidy"),
    path("assist/tidy/clear", memory.clear, name="clear"),
]
