"""What the server loads for its first page, and what it loads later."""

from hermes_web.pages.areas import Area


def test_each_area_is_listed_with_its_own_name_and_index(client):
    from hermes_web.pages.urls import urlpatterns

    for area in (each for each in urlpatterns if isinstance(each, Area)):
        routes = {each.name: str(each.pattern) for each in area.url_patterns}
        assert (area.app_name, area.index) == (area.urlconf_module.app_name, routes.get("index"))
