"""The dashboard: a package for each area, with its views and its `urls`."""
