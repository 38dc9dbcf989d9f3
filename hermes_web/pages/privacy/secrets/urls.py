from django.urls import path

from hermes_web.pages.privacy.secrets import findings, forgetting

app_name = "secrets"
urlpatterns = [
    path("secrets/", findings.index, name="index"),
    path("secrets/scan", findings.scan_again, name="scan"),
    path("secrets/<slug:finding_id>/dismiss", findings.dismiss, name="dismiss"),
    path("secrets/forget/", forgetting.forget, name="forget"),
    path("secrets/finish/", forgetting.finish, name="finish"),
    path("secrets/credential-files/", forgetting.credential_files, name="credential_files"),
]
