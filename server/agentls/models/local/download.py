"""The child process that downloads a SmolLM2 checkpoint and leaves only its GGUF file."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agentls.models.local.child import Report, run_child

_SMALL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
_WEIGHTS = "model.safetensors"
_CONVERTED_SHARE = 0.54  # 8.5 bits for each weight of 16.


def download(job: dict[str, Any], report: Report) -> str:
    from filelock import FileLock

    target = Path(job["path"])
    lock = FileLock(target.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        report("Waiting for another download of the local model")
        lock.acquire()
    try:
        if not target.exists():
            _make(job["repository"], target, report)
    finally:
        lock.release()
    return str(target)


def _make(repository: str, target: Path, report: Report) -> None:
    # Kept after a failure, so that the next try fetches only what is missing.
    work = target.with_suffix(".download")
    os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_XET_CACHE": str(work / "xet")}
    _fetch(repository, work, report)

    from agentls.models.local.convert import convert

    unfinished = work / target.name
    convert(work, unfinished, _percentages("Converting the local model", report))
    with unfinished.open("rb+") as file:
        os.fsync(file.fileno())
    unfinished.replace(target)
    shutil.rmtree(work)
    report(f"The local model takes {target.stat().st_size / 1e9:.1f} GB in {target.parent}")


def _fetch(repository: str, work: Path, report: Report) -> None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.utils.tqdm import tqdm

    work.mkdir(exist_ok=True)
    size = get_hf_file_metadata(hf_hub_url(repository, _WEIGHTS)).size or 1
    have = sum(path.stat().st_size for path in work.rglob("*") if path.is_file())
    peak = size * (1 + _CONVERTED_SHARE)
    if shutil.disk_usage(work).free < peak - have:
        raise OSError(f"it needs {peak / 1e9:.1f} GB of free space in {work.parent}")
    kept = size * _CONVERTED_SHARE
    label = f"Downloading the local model ({size / 1e9:.1f} GB, {kept / 1e9:.1f} GB kept)"
    show = _percentages(label, report)

    class Progress(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            self.received = options.get("initial", 0)
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.received += n or 0
            show(self.received / size)

    show(0)
    for name in _SMALL_FILES:
        hf_hub_download(repository, name, local_dir=work)
    hf_hub_download(repository, _WEIGHTS, local_dir=work, tqdm_class=Progress)
    show(1)


def _percentages(label: str, report: Report) -> Callable[[float], None]:
    """Reports a share once for each whole percent."""
    shown = -1

    def show(share: float) -> None:
        nonlocal shown
        if (percent := min(100, int(share * 100))) > shown:
            shown = percent
            report(f"{label}: {percent}%")

    return show


if __name__ == "__main__":
    run_child(download)
