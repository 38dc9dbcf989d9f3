from django.urls import path

from hermes_web.pages.upkeep.assist import conversations, endpoint, library, memory

app_name = "assist"
urlpatterns = [
    path("settings/model/", endpoint.settings, name="settings"),
    path("settings/model/reset", endpoint.reset, name="reset"),
    path("settings/model/test", endpoint.test, name="test"),
    path("sessions/summary", conversations.summarise_top, name="top"),
    path("sessions/<path:name>/summary", conversations.summarise, name="summary"),
    path("sessions/<path:name>/review", conversations.review, name="review"),
    path("skills/draft/", library.worth_a_skill, name="candidates"),
    path("sessions/<path:name>/draft", conversations.draft, name="draft"),
    path("skills/review/<path:path>/", library.review, name="review_skill"),
    path("skills/merge/", library.merge, name="merge"),
    path("tidy/advise/", memory.advise, name="tidy"),
    path("tidy/advise/clear", memory.clear, name="clear"),
]
