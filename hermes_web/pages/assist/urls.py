from hermes_web.pages.routing import route

app_name = "assist"
urlpatterns = [
    route("settings/model/", "assist.endpoint.settings", name="settings"),
    route("settings/model/reset", "assist.endpoint.reset", name="reset"),
    route("settings/model/test", "assist.endpoint.test", name="test"),
    route("sessions/summary", "assist.conversations.summarise_top", name="top"),
    route("sessions/<path:name>/summary", "assist.conversations.summarise", name="summary"),
    route("sessions/<path:name>/review", "assist.conversations.review", name="review"),
    route("skills/draft/", "assist.library.worth_a_skill", name="candidates"),
    route("sessions/<path:name>/draft", "assist.conversations.draft", name="draft"),
    route("skills/review/<path:path>/", "assist.library.review", name="review_skill"),
    route("skills/merge/", "assist.library.merge", name="merge"),
    route("tidy/advise/", "assist.memory.advise", name="tidy"),
    route("tidy/advise/clear", "assist.memory.clear", name="clear"),
]
