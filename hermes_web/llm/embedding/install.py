"""Installing the model from its publisher, a mirror or a folder, and removing it."""

import hashlib
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hermes_web.errors import Busy, Invalid, NotFound, Unavailable, Unwritable
from hermes_web.fs import is_link, locked, rename, sync_to_disk
from hermes_web.jobs import Progress
from hermes_web.llm.embedding import embedder, model
from hermes_web.llm.embedding.model import PIECES, WEIGHTS, PublishedFile
from hermes_web.message import msg


def install(data_root: Path, source: str, progress: Progress) -> bool:
    """Install the model from a hub's address or a folder. Return False if it was already there."""
    folder = model.folder_in(data_root)
    if not model.has_extra():
        raise model.NoExtra
    with _install_lock(folder):
        if model.is_installed(folder):
            return False
        fetched, is_remote = _downloads(folder), source.startswith(("https://", "http://"))
        missing = model.DOWNLOAD_SIZE - sum(file.stat().st_size for file in fetched.glob("*"))
        _check_room(folder.parent, model.KEPT_SIZE + (missing if is_remote else 0))
        origin = fetch(source, fetched, progress) if is_remote else _checked_folder(source, progress)
        progress(msg("Converting the model"))
        _convert(origin, folder)
        shutil.rmtree(fetched, ignore_errors=True)
    return True


def remove(data_root: Path) -> bool:
    """Delete the model, and what an unfinished download left. Return False if there was nothing."""
    folder = model.folder_in(data_root)
    with _install_lock(folder):
        embedder.shared(data_root).stop()
        found = [path for path in (folder, _downloads(folder), _draft(folder)) if path.exists()]
        for path in found:
            _delete(path)
    return bool(found)


def fetch(hub: str, folder: Path, progress: Progress) -> Path:
    """Download what `folder` lacks of the publisher's files, and check them."""

    def report(size: int) -> None:
        done, total = before + size, model.DOWNLOAD_SIZE
        stage = msg("Downloading the model: %(done)s of %(total)s MB", done=done // 10**6, total=_mb(total))
        progress(stage, done / total)

    folder.mkdir(exist_ok=True)
    before = 0
    for wanted in (PIECES, WEIGHTS):
        _download_file(hub, wanted, folder / wanted.name, report)
        progress(msg("Checking the model"))
        if not _is_genuine(folder / wanted.name, wanted):
            (folder / wanted.name).unlink()
            raise _not_genuine(f"{wanted.name} ({hub})")
        before += wanted.size
    return folder


def _download_file(hub: str, wanted: PublishedFile, file: Path, report: Callable[[int], None]) -> None:
    """Download one file, carrying on where an earlier attempt stopped. `report` gets the bytes so far."""
    import httpx  # Here, so that an idle server does without it.

    file.touch()
    try:
        # Some mirrors keep only the main branch.
        for revision in (model.REVISION, "main"):
            status = _download_rest(
                f"{hub.rstrip('/')}/{model.NAME}/resolve/{revision}/{wanted.name}", wanted, file, report
            )
            if status != httpx.codes.NOT_FOUND:
                break
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, ValueError) as error:
        # The last two come of a bad proxy setting.
        raise _download_failed(hub, str(error) or type(error).__name__) from error
    if not httpx.codes.is_success(status):
        raise _download_failed(hub, f"HTTP {status}")


def _download_rest(url: str, wanted: PublishedFile, file: Path, report: Callable[[int], None]) -> int:
    """Append what the file lacks, and return the HTTP status."""
    import httpx

    if (offset := file.stat().st_size) >= wanted.size:
        return httpx.codes.OK
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
    # A mirror may fetch the whole file itself before it sends the first byte.
    timeout = httpx.Timeout(300, connect=20)
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=timeout) as response:
        if response.is_success:
            with file.open("ab" if response.status_code == httpx.codes.PARTIAL_CONTENT else "wb") as output:
                for chunk in response.iter_bytes():
                    output.write(chunk)
                    report(output.tell())
                    if output.tell() > wanted.size:
                        break
        return response.status_code


def _download_failed(hub: str, cause: str) -> Unavailable:
    return Unavailable(
        msg(
            "The model could not be fetched from %(address)s (%(cause)s). Try again to carry on from where "
            "it stopped, or give a mirror or a folder that holds the model.",
            address=hub,
            cause=cause,
        )
    )


def _checked_folder(source: str, progress: Progress) -> Path:
    folder = Path.home() / source[2:] if source.startswith("~/") else Path(source)
    progress(msg("Checking the model"))
    for wanted in (PIECES, WEIGHTS):
        if not (folder / wanted.name).is_file():
            raise NotFound(
                msg(
                    "There is no %(file)s in %(folder)s. Give a folder with the files of %(model)s, "
                    "or the address of a mirror, starting with https.",
                    file=wanted.name,
                    folder=str(folder),
                    model=model.NAME,
                )
            )
        if not _is_genuine(folder / wanted.name, wanted):
            raise _not_genuine(str(folder / wanted.name))
    return folder


def _convert(origin: Path, folder: Path) -> None:
    """Convert the weights in a child process, and put the result in place by one rename."""
    draft = _draft(folder)
    _delete(draft)
    draft.mkdir()
    try:
        shutil.copyfile(origin / PIECES.name, draft / PIECES.name)
        command = embedder.child_command("convert", origin / WEIGHTS.name, draft)
        if (run := subprocess.run(command, capture_output=True, check=False)).returncode:
            raise Unwritable(
                msg(
                    "The model could not be converted (%(cause)s). That takes about 1 GB of free memory.",
                    cause=embedder.stderr_tail(run.stderr, run.returncode),
                )
            )
        for file in draft.iterdir():
            sync_to_disk(file)
        _delete(folder)
        rename(draft, folder)
    finally:
        _delete(draft)


def _is_genuine(file: Path, wanted: PublishedFile) -> bool:
    with file.open("rb") as content:
        is_whole = file.stat().st_size == wanted.size
        return is_whole and hashlib.file_digest(content, "sha256").hexdigest() == wanted.sha256


def _not_genuine(name: str) -> Invalid:
    return Invalid(
        msg(
            "%(file)s is not the file that the publisher released. It may be cut short, a Git LFS pointer "
            "or of another model. Fetch it again.",
            file=name,
        )
    )


def _check_room(folder: Path, needed: int) -> None:
    if shutil.disk_usage(folder).free < needed:
        raise Unwritable(
            msg(
                "The model needs %(size)s MB free in %(folder)s. Make room, then try again.",
                size=_mb(needed),
                folder=str(folder),
            )
        )


@contextmanager
def _install_lock(folder: Path) -> Iterator[None]:
    folder.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.parent.mkdir(exist_ok=True)
    busy = Busy(msg("The model is being installed already. Wait for that to finish."))
    with locked(folder.with_suffix(".lock"), timeout=0, busy=busy):
        yield


def _delete(folder: Path) -> None:
    if is_link(folder):
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)


def _downloads(folder: Path) -> Path:
    return folder.with_suffix(".download")


def _draft(folder: Path) -> Path:
    return folder.with_suffix(".draft")


def _mb(size: int) -> int:
    return round(size / 10**6)
