from hermes_web.pages.routing import route

app_name = "secrets"
urlpatterns = [
    route("secrets/", "secrets.findings.index", name="index"),
    route("secrets/scan", "secrets.findings.scan_again", name="scan"),
    route("secrets/<slug:finding_id>/dismiss", "secrets.findings.dismiss", name="dismiss"),
    route("secrets/forget/", "secrets.forgetting.forget", name="forget"),
    route("secrets/finish/", "secrets.forgetting.finish", name="finish"),
    route("secrets/credential-files/", "secrets.forgetting.credential_files", name="credential_files"),
]
