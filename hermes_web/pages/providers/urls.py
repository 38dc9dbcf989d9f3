from hermes_web.pages.routing import route

app_name = "providers"
urlpatterns = [
    route("providers/", "providers.views.index", name="index"),
    route("providers/ask/", "providers.views.ask", name="ask"),
    route("providers/hits", "providers.views.hits", name="hits"),
    route("providers/export", "providers.views.export", name="export"),
    route("providers/add", "providers.changing.add", name="add"),
    route("providers/delete", "providers.changing.delete", name="delete"),
    route("providers/pull", "providers.changing.pull", name="pull"),
    route("providers/push/<str:store>/<str:entry_id>", "providers.changing.push", name="push"),
    route("providers/transfer/", "providers.changing.transfer_page", name="transfer"),
    route("providers/compare/", "providers.setting_up.compare", name="compare"),
    route("providers/setup/<str:name>/", "providers.setting_up.set_up", name="setup"),
    route("providers/off", "providers.setting_up.off", name="off"),
]
