"""Fetching one of the model's files, carrying on from where an earlier attempt stopped."""

from collections.abc import Callable
from pathlib import Path

import httpx

from hermes_web.errors import Unavailable
from hermes_web.llm.embedding.model import NAME, REVISION, PublishedFile
from hermes_web.message import msg

# A mirror may fetch the whole file itself before it sends the first byte.
_TIMEOUT = httpx.Timeout(300, connect=20)


def _download_file(hub: str, wanted: PublishedFile, file: Path, report: Callable[[int], None]) -> None:
    """`report` is told how many bytes are there. The caller checks what arrived."""
    file.touch()
    try:
        # Some mirrors keep only the main branch.
        for revision in (REVISION, "main"):
            status = _append(
                f"{hub.rstrip('/')}/{NAME}/resolve/{revision}/{wanted.name}", wanted, file, report
            )
            if status != httpx.codes.NOT_FOUND:
                break
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, ValueError) as error:
        # The last two come of a bad proxy setting.
        raise _download_failed(hub, str(error) or type(error).__name__) from error
    if not httpx.codes.is_success(status):
        raise _download_failed(hub, f"HTTP {status}")


def _append(url: str, wanted: PublishedFile, file: Path, report: Callable[[int], None]) -> int:
    if (held := file.stat().st_size) >= wanted.size:
        return httpx.codes.OK
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT) as response:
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
