from django.urls import path

from hermes_web.pages.recall.meaning import finding
from hermes_web.pages.skills import actions, curating, editor, listing, past, reading, removing, transfer

app_name = "skills"
# A skill's page ends in a slash and its files lie below it, so the relative links in a skill work.
urlpatterns = [
    path("skills/", listing.index, name="index"),
    path("skills/view/<path:path>/", reading.detail, name="detail"),
    path("skills/view/<path:path>", reading.detail, name="file"),
    path("skills/raw/<path:path>", reading.raw, name="raw"),
    path("skills/edit/<path:path>", editor.edit, name="edit"),
    path("skills/preview/<path:path>", editor.preview, name="preview"),
    path("skills/new/", editor.new, name="new"),
    path("skills/act", actions.act, name="act"),
    path("skills/remove/", removing.remove, name="remove"),
    path("skills/files/<path:path>", actions.change_files, name="files"),
    path("skills/move/<path:path>/", actions.move, name="move"),
    path("skills/repair/<path:path>/", actions.mend, name="repair"),
    path("skills/history/<path:path>/", past.history, name="history"),
    path("skills/original/<path:path>/", past.against_original, name="original"),
    path("skills/deleted/", past.deleted, name="deleted"),
    path("skills/export/<path:path>/", transfer.export, name="export"),
    path("skills/import/", transfer.upload, name="import"),
    path("skills/import/<token>/", transfer.review, name="review"),
    path("skills/match/", finding.skills, name="match"),
    path("skills/curate/", curating.curate, name="curate"),
    path("skills/overlaps/", curating.overlaps, name="overlaps"),
    path("skills/compare/", curating.compare, name="compare"),
    path("api/skills", listing.as_json, name="api"),
]
