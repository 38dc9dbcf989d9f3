from hermes_web.pages.routing import route

app_name = "skills"
# A skill's page ends in a slash and its files lie below it, so the relative links in a skill work.
urlpatterns = [
    route("skills/", "skills.listing.index", name="index"),
    route("skills/view/<path:path>/", "skills.reading.detail", name="detail"),
    route("skills/view/<path:path>", "skills.reading.detail", name="file"),
    route("skills/raw/<path:path>", "skills.reading.raw", name="raw"),
    route("skills/edit/<path:path>", "skills.editor.edit", name="edit"),
    route("skills/preview/<path:path>", "skills.editor.preview", name="preview"),
    route("skills/new/", "skills.editor.new", name="new"),
    route("skills/act", "skills.actions.act", name="act"),
    route("skills/remove/", "skills.removing.remove", name="remove"),
    route("skills/files/<path:path>", "skills.actions.change_files", name="files"),
    route("skills/move/<path:path>/", "skills.actions.move", name="move"),
    route("skills/repair/<path:path>/", "skills.actions.mend", name="repair"),
    route("skills/history/<path:path>/", "skills.past.history", name="history"),
    route("skills/original/<path:path>/", "skills.past.against_original", name="original"),
    route("skills/deleted/", "skills.past.deleted", name="deleted"),
    route("skills/export/<path:path>/", "skills.transfer.export", name="export"),
    route("skills/import/", "skills.transfer.upload", name="import"),
    route("skills/import/<token>/", "skills.transfer.review", name="review"),
    route("skills/match/", "meaning.finding.skills", name="match"),
    route("skills/curate/", "skills.curating.curate", name="curate"),
    route("skills/overlaps/", "skills.curating.overlaps", name="overlaps"),
    route("skills/compare/", "skills.curating.compare", name="compare"),
    route("api/skills", "skills.listing.as_json", name="api"),
]
