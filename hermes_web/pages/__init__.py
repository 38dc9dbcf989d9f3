"""The dashboard: a module for each area, with its forms, views, template tags and `urlpatterns`."""
