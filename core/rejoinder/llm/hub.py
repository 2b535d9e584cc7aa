"""Files from the Hugging Face hub: fetched once, resumed after an interruption, then offline."""

import hashlib
import io
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when the library is imported

import httpx2
import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers, disable_progress_bars, validate_repo_id

from rejoinder.errors import DownloadFailed, DownloadRefused, InvalidInput
from rejoinder.files import cache_folder, lock_when_free
from rejoinder.progress import Progress

SHA256_DIGITS = 64

disable_progress_bars()
logging.getLogger("huggingface_hub").setLevel(logging.ERROR)


def repository_folder(repository: str) -> Path:
    try:
        validate_repo_id(repository)
    except HFValidationError:
        raise InvalidInput(
            f"{repository!r} is neither a file on this computer nor a repository on the hub.",
            "Give the full path of a .gguf file, or a name like publisher/model.",
        ) from None
    return cache_folder() / "models" / repository.replace("/", "--")


def cached(repository: str, filename: str) -> Path | None:
    """The file if it is on this computer, in our cache or in the hub client's own."""
    ours = _destination(repository, filename)
    if ours.is_file():
        return ours
    theirs = huggingface_hub.try_to_load_from_cache(repository, filename)
    return Path(theirs) if isinstance(theirs, str) else None


def fetch(repository: str, filename: str, progress: Progress) -> Path:
    if found := cached(repository, filename):
        return found
    destination = _destination(repository, filename)
    with _translated(repository):
        destination.parent.mkdir(parents=True, exist_ok=True)
        lock = destination.with_name(f"{destination.name}.lock")
        with lock_when_free(lock, lambda: progress("Waiting for a download that is under way")):
            if not destination.is_file():
                _download(repository, filename, destination, progress)
    return destination


def list_files(repository: str) -> list[str]:
    with _translated(repository):
        return huggingface_hub.list_repo_files(repository)


def require_space(folder: Path, size: int) -> None:
    if (free := shutil.disk_usage(folder).free) < size:
        raise DownloadFailed(
            f"The model needs {size / 1e9:.1f} GB more in {folder}, "
            f"which has {free / 1e9:.1f} GB free.",
            "Free some space, or set REJOINDER_CACHE to a folder on a larger disk.",
        )


def _destination(repository: str, filename: str) -> Path:
    folder = repository_folder(repository).resolve()
    destination = (folder / filename).resolve()
    if not destination.is_relative_to(folder):
        raise InvalidInput(
            f"{filename!r} is not a file in {repository}.", "Check the model's name."
        )
    return destination


def _download(repository: str, filename: str, destination: Path, progress: Progress) -> None:
    url = huggingface_hub.hf_hub_url(repository, filename)
    remote = huggingface_hub.get_hf_file_metadata(url, timeout=30)
    size, checksum = remote.size or 0, remote.etag or ""
    # Named for the remote content, so that two revisions are never joined.
    revision = hashlib.sha256(checksum.encode()).hexdigest()[:12]
    partial = destination.with_name(f"{destination.name}.{revision}.part")

    def report(done: int) -> None:
        amount = f"{done / 1e6:,.0f} of {size / 1e6:,.0f} MB"
        progress(f"Downloading {repository}: {amount}", min(1, done / size) if size else None)

    with _ReportingFile(partial, report) as file:
        require_space(destination.parent, size - file.tell())
        report(file.tell())
        http_get(
            url,
            cast(BinaryIO, file),
            resume_size=file.tell(),
            expected_size=remote.size,
            headers=build_hf_headers(),
        )
        os.fsync(file.fileno())
    if len(checksum) == SHA256_DIGITS and _sha256(partial) != checksum:
        partial.unlink()
        raise DownloadFailed(
            f"{filename} arrived damaged.", "Try again to download it afresh.", retryable=True
        )
    partial.replace(destination)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _ReportingFile(io.FileIO):
    def __init__(self, path: Path, report: Callable[[int], None]) -> None:
        super().__init__(path, "a")
        self._report = report

    def write(self, data: Any, /) -> int:
        written = super().write(data)
        self._report(self.tell())
        return written


@contextmanager
def _translated(repository: str) -> Iterator[None]:
    try:
        yield
    except (OSError, httpx2.HTTPError) as error:
        status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
        if status in (401, 403, 404):
            raise DownloadRefused(
                f"The Hugging Face hub won't serve {repository} (HTTP {status}).",
                "Check the model's name. A gated model also needs HF_TOKEN.",
            ) from error
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            raise DownloadFailed(
                f"Downloading {repository} failed: the model hub can't be reached.",
                "Check the connection and try again. Once downloaded, it works offline.",
                retryable=True,
            ) from error
        raise DownloadFailed(
            f"Downloading {repository} failed: {str(error).partition(chr(10))[0].rstrip('.')}.",
            "Check the connection and try again; it continues where it stopped.",
            retryable=True,
        ) from error
