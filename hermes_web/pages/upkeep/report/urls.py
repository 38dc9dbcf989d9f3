from django.urls import path

from hermes_web.pages.upkeep.report import views

app_name = "report"
urlpatterns = [
    path("report/", views.index, name="index"),
    path("report/download", views.download, name="download"),
]
