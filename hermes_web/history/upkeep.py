"""Checking and packing the repository. Both are safe beside writers, and take no lock of ours."""

from hermes_web.history.repo import Repo


def verify(repo: Repo) -> None:
    """Raises `Damaged` if an object is missing or corrupt."""
    repo.run("fsck", "--no-dangling", "--no-progress")


def pack(repo: Repo) -> None:
    """Keeps the repository small, and `hermes-web git log -- FILE` quick. Cheap if there is little to do."""
    repo.run("gc", "--auto", "--quiet")
    repo.run("commit-graph", "write", "--reachable", "--changed-paths", "--no-progress")
