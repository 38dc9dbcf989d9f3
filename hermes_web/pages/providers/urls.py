from django.urls import path

from hermes_web.pages.providers import changing, setting_up, views

app_name = "providers"
urlpatterns = [
    path("providers/", views.index, name="index"),
    path("providers/ask/", views.ask, name="ask"),
    path("providers/hits", views.hits, name="hits"),
    path("providers/export", views.export, name="export"),
    path("providers/add", changing.add, name="add"),
    path("providers/delete", changing.delete, name="delete"),
    path("providers/pull", changing.pull, name="pull"),
    path("providers/push/<str:store>/<str:entry_id>", changing.push, name="push"),
    path("providers/transfer/", changing.transfer_page, name="transfer"),
    path("providers/compare/", setting_up.compare, name="compare"),
    path("providers/setup/<str:name>/", setting_up.set_up, name="setup"),
    path("providers/off", setting_up.off, name="off"),
]
