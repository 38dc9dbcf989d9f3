"""Tests cannot count on being root, so they stand in for what the system would answer."""

import os
from types import SimpleNamespace

import psutil

from hermes_web.doctor import checks


def codes(workspace):
    return [finding.code for finding in checks.check_placement(workspace)]


def test_an_ordinary_home_has_no_finding(workspace):
    assert codes(workspace) == []


def test_running_as_another_user_is_explained(workspace, home, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: home.stat().st_uid + 1)
    assert codes(workspace) == ["owner_mismatch"]


def test_a_read_only_home_is_explained(workspace, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    assert codes(workspace) == ["home_read_only"]


def test_a_data_folder_on_a_shared_mount_is_explained(workspace, monkeypatch):
    mounts = [("/", "ext4"), (str(workspace.folder.parent), "virtiofs")]
    monkeypatch.setattr(
        psutil, "disk_partitions", lambda all: [SimpleNamespace(mountpoint=m, fstype=t) for m, t in mounts]
    )
    assert codes(workspace) == ["data_file_system"]
