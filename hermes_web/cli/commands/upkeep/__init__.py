"""The commands that keep memory in shape, with a module for each part of `hermes_web.upkeep`."""
