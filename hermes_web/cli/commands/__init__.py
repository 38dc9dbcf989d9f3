"""A module for each command, named after it. Its `command` is imported only when it is used."""
