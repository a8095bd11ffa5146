"""A video in any of the forms that a post may give it, as a file that the decoder can seek in."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3

from ..core.errors import InputError
from ..perception.containers import MAX_BYTES

MAX_DOWNLOAD_BYTES = 2 * 1024**3
MAX_DOWNLOAD_SECONDS = 15 * 60
MAX_SILENT_SECONDS = 20
CHUNK_BYTES = 1024**2


@dataclass(frozen=True)
class LocalVideo:
    """`name` is what messages and reports call it."""

    path: str | os.PathLike[str]
    name: str


def is_url(video: Any) -> bool:
    """Only a string can be an address. A `Path`, or the path in a data set's cell, never is."""
    return isinstance(video, str) and video[:8].lower().startswith(("http://", "https://"))


def is_video(video: Any) -> bool:
    if isinstance(video, Mapping):  # a cell of a `datasets.Video` column
        return bool(video.get("bytes") or video.get("path"))
    return isinstance(video, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(video, "read")


@contextmanager
def local_video(video: Any) -> Iterator[LocalVideo]:
    """A temporary copy, if it takes one, is deleted afterwards. Errors name the video as it was given."""
    if isinstance(video, Mapping):
        video = video.get("bytes") or Path(video["path"])
    if isinstance(video, str | os.PathLike) and not is_url(video):
        yield LocalVideo(video, Path(video).name)
        return
    if is_url(video):
        name, limit = _without_secrets(video), MAX_DOWNLOAD_BYTES
        chunks: Iterable[Any] = _download(video, name)
    else:
        name, limit = str(getattr(video, "name", "the video")), MAX_BYTES
        chunks = _read(video, name) if hasattr(video, "read") else [video]
    with TemporaryDirectory(prefix="cife-") as folder:
        with open(path := Path(folder, "video"), "wb") as file:
            for chunk in chunks:
                _check_size(name, file.tell() + len(chunk), limit)
                file.write(chunk)
        try:
            yield LocalVideo(path, name)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from error


def _read(file: Any, name: str) -> Iterator[bytes]:
    """From the start, so that one file object serves for several titles."""
    if getattr(file, "seekable", bool)():
        file.seek(0)
    if isinstance(file.read(0), str):
        raise InputError(f'{name}: the file is open as text; open it with "rb"')
    return iter(partial(file.read, CHUNK_BYTES), b"")


def _download(url: str, name: str) -> Iterator[bytes]:
    deadline = time.monotonic() + MAX_DOWNLOAD_SECONDS
    try:
        with requests.get(url, stream=True, timeout=MAX_SILENT_SECONDS, hooks={"response": _skip_body}) as response:
            if not response.ok:
                raise InputError(f"{name}: the server answered {response.status_code} {response.reason}")
            if response.headers.get("Content-Type", "").startswith("text/html"):
                raise InputError(f"{name}: a web page, not a video file; download its video first, as with yt-dlp")
            _check_size(name, response.raw.length_remaining or 0, MAX_DOWNLOAD_BYTES)
            while chunk := response.raw.read1(CHUNK_BYTES, decode_content=True):
                if time.monotonic() > deadline:
                    raise InputError(f"{name}: the download took over {MAX_DOWNLOAD_SECONDS // 60} minutes")
                yield chunk
    except (requests.Timeout, urllib3.exceptions.TimeoutError) as error:
        raise InputError(f"{name}: timed out, after {MAX_SILENT_SECONDS} seconds with no answer") from error
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise InputError(f"{name}: the download failed ({type(error).__name__})") from error


def _skip_body(response: requests.Response, **_: Any) -> None:
    """`requests` would read a redirect's body into memory, however long it is."""
    if response.is_redirect:
        response.raw.close()


def _check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name}: larger than the limit of {limit / 1024**3:g} GB")


def _without_secrets(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise InputError(f"{url}: not a valid address") from error
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
