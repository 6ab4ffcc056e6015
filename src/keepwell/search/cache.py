"""Copies of indexes on disk, which spare a new process their rebuilding. Any of them can be deleted at any time."""

import json
import logging
import os
import re
import secrets
import time
import unicodedata
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import Stemmer
from numpy.typing import NDArray

from keepwell.domain.retrieval import Feed
from keepwell.search.scope import Identity, ScopeIndex, Snapshot
from keepwell.search.semantic.encoder import Encoder
from keepwell.version import VERSION

log = logging.getLogger(__name__)

FORMAT = 2  # Raise this when an index would hold other arrays for the same entries.
ABANDONED_SECONDS = 3600  # A draft that nobody has written to for so long was left by a process that died.

_MADE_BY = [FORMAT, VERSION, Stemmer.version(), unicodedata.unidata_version]
_MANIFEST = "manifest.json"
_NAME = re.compile(r"(?P<scope_id>\d{1,18})-(?P<epoch>\w+)-(words|meaning)(\.\w+)?\.zip")


class IndexCache:
    """A file is a ZIP archive of NumPy arrays, each with a checksum. It is named after its scope and epoch."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self, feed: Feed, encoder: Encoder | None) -> ScopeIndex | None:
        """Return the index as it was saved, unless its file is missing, damaged or not borne out by the feed."""
        index = ScopeIndex(feed, encoder)
        file = self._file(feed, index.made_for)
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = json.loads(archive.read(_MANIFEST))
                if manifest["made_by"] != _MADE_BY or manifest["made_for"] != list(index.made_for):
                    return None
                # An older copy of the database has the same epoch, and may have counted on to other changes.
                sample = [tuple(each) for each in manifest["sample"]]
                if not sample or sample[0][0] > feed.counter or not feed.confirms(sample):
                    return None
                index.restore({name: _read(archive, name) for name in manifest["arrays"]}, sample[0][0])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except Exception as error:  # damage can surface anywhere in the archive's reader, or in NumPy's
            log.warning("The cached index %s cannot be read (%s), so it is rebuilt.", file, type(error).__name__)
            return None
        return index

    def save(self, feed: Feed, snapshot: Snapshot) -> None:
        """Write the file, unless the scope has a new epoch. A failure only costs the next start its rebuild."""
        file = self._file(feed, snapshot.made_for)
        draft = file.with_suffix(f".{secrets.token_hex(4)}.zip")
        manifest = {"made_by": _MADE_BY, "made_for": snapshot.made_for, "arrays": list(snapshot.arrays)}
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as output:
                # The draft exists before this check, so whoever erases an entry after it finds the file to delete.
                if not feed.is_current():
                    return
                with zipfile.ZipFile(output, "w") as archive:
                    archive.writestr(
                        _MANIFEST, json.dumps(manifest | {"sample": feed.validation_sample(snapshot.counter)})
                    )
                    for name, array in snapshot.arrays.items():
                        with archive.open(name, "w", force_zip64=True) as member:
                            np.lib.format.write_array(member, array, allow_pickle=False)
            draft.replace(file)
            if not feed.is_current():
                _delete(file)
        except FileNotFoundError:
            pass  # The draft was deleted for its epoch, or the data folder has gone.
        except OSError as error:
            log.warning("The index could not be cached in %s: %s.", self._folder, error.strerror)
        finally:
            _delete(draft)

    def files(self) -> dict[Path, tuple[int, str]]:
        """Return each file with the id and the epoch of its scope."""
        try:
            names = [(file, _NAME.fullmatch(file.name)) for file in self._folder.iterdir()]
        except OSError:
            return {}
        return {file: (int(name["scope_id"]), name["epoch"]) for file, name in names if name}

    def prune(self, files: Mapping[Path, tuple[int, str]], epochs: Mapping[int, str]) -> list[Path]:
        """Delete those of these files whose scope has another epoch or has gone, and abandoned drafts.

        Return the outdated files that could not be deleted.
        """
        left: list[Path] = []
        for file, (scope_id, epoch) in files.items():
            final = file.with_name(f"{file.name.partition('.')[0]}.zip")
            if epochs.get(scope_id) != epoch:
                _delete(file)
                _delete(final)  # A draft may have become this meanwhile.
                left += filter(os.path.lexists, (file, final))
            elif file != final:
                with suppress(OSError):
                    if file.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                        _delete(file)
        return left

    def _file(self, feed: Feed, made_for: Identity) -> Path:
        # A search that comes before the model has loaded must not overwrite the index that the model will need.
        return self._folder / f"{feed.scope_id}-{feed.epoch}-{'meaning' if made_for.model else 'words'}.zip"


def _read(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as member:
        array: NDArray[Any] = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # The checksum is compared at the member's end.
            raise ValueError("an array is shorter than its member")
    return array


def _delete(file: Path) -> None:
    try:
        file.unlink()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        if os.path.lexists(file):
            log.warning("The cached index %s could not be deleted: %s.", file, error.strerror)
