"""Finished runs on disk, a file each, named for everything that they depend on."""

import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from baselines.compare.experiment.fingerprints import code_digest, installed_digest
from baselines.compare.experiment.plan import Run
from baselines.compare.running.workers import RunResult
from warehouse_env.support.files.digests import digest, file_digest
from warehouse_env.support.files.saving import shelve, write_whole

FORMAT = 2


def run_key(run: Run) -> str:
    return digest(code_digest(), installed_digest(), run.case.digest, run.policy.digest, run.seed)


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            (folder / "runs").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ValueError(f"Cannot keep results in {folder}: {error.strerror}") from None
        self._files = defaultdict(list)
        for path in sorted((folder / "runs").glob("*.json.gz")):
            self._files[path.name.partition("-")[0]].append(path)

    def load(self, key: str) -> RunResult | None:
        """None unless a run is there just as it was saved."""
        for path in self._files.get(key, ()):
            if path.name == _name(key, file_digest(path)):
                saved = json.loads(gzip.decompress(path.read_bytes()))
                heat = saved["congestion"]
                return RunResult(saved["measured"], heat and np.array(heat))
        return None

    def retire(self, keys: Iterable[str]) -> None:
        """Move runs that are about to be made again, so that a resume cannot mix old and new."""
        shelve(self._folder, [path for key in keys for path in self._files.pop(key, ())])

    def save(self, key: str, run: Run, result: RunResult) -> None:
        """A failure leaves only its traceback, so the next command tries the run again."""
        about = {"scenario": run.case.name, "policy": run.policy.label, "seed": run.seed}
        if result.error:
            text = f"{about}\n{result.error}\n\n{result.details}"
            write_whole(self._folder / "failures" / f"{key}.txt", text.encode(errors="replace"))
            return
        saved = {
            "format": FORMAT,
            **about,
            "settings": run.case.settings,
            "measured": result.measured,
            "congestion": None if result.congestion is None else result.congestion.tolist(),
        }
        content = gzip.compress(json.dumps(saved).encode(), 3)
        name = _name(key, hashlib.sha256(content).hexdigest())
        write_whole(self._folder / "runs" / name, content)
        (self._folder / "failures" / f"{key}.txt").unlink(missing_ok=True)


def _name(key: str, checksum: str) -> str:
    return f"{key}-{checksum[:16]}.json.gz"
