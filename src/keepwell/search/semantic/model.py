"""Finding, fetching and loading the embedding model."""

import hashlib
import json
import threading
from collections.abc import Callable
from pathlib import Path

import huggingface_hub as hub

from keepwell.search.semantic.calibration import Calibration
from keepwell.search.semantic.encoder import Encoder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DEFAULT_DIGEST = "80f4ac48976a8863ccb0256d48a3bf60"

WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # best first
TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
HUB_TIMEOUT_SECONDS = 5

_NEEDS = f"It needs {TOKENIZER}, and model.onnx or model_quantized.onnx at its top or in onnx/."


class _UnavailableError(Exception):
    """Why there is no model, and what to do about it."""


class _DamagedError(_UnavailableError):
    """The files are there but do not load."""


class Model:
    """The configured model, which may arrive late or never."""

    def __init__(self, setting: str) -> None:
        self.setting = setting.strip() or DEFAULT_MODEL
        self.encoder: Encoder | None = None
        self.settled = False
        self.problem: str | None = "Search by meaning is off until the model has loaded; words are searched meanwhile."
        self._loading = threading.Lock()
        self._fetched = False
        self._off = self.setting.lower() == "none"
        if self._off:
            self.settled = True
            self.problem = (
                "Search by meaning is off because KEEPWELL_EMBEDDING_MODEL is 'none'; unset it to turn it on."
            )

    def load(self) -> None:
        """Load the model, or say in `problem` why not. Call again to retry."""
        with self._loading:
            if self.encoder or self._off:
                return
            try:
                self.encoder = self._open()
                self.problem = None
            except (_UnavailableError, OSError) as error:
                self.problem = f"Search by meaning is off: {error}"
            self.settled = True

    def _open(self) -> Encoder:
        folder = Path(self.setting).expanduser() if self.setting.startswith("~/") else Path(self.setting)
        if folder.is_dir():
            return _open_folder(folder)
        if folder.is_absolute() or self.setting.startswith((".", "~")):
            raise _UnavailableError(
                f"there is no folder {folder}. Put the model there, or set KEEPWELL_EMBEDDING_MODEL."
            )

        revision, digest = (DEFAULT_REVISION, DEFAULT_DIGEST) if self.setting == DEFAULT_MODEL else (None, None)
        cached = _cached(self.setting, revision)
        if cached:
            try:
                return _open_folder(cached, digest)
            except _DamagedError as damage:
                # What fails straight after a download would fail after every retry's download too.
                if self._fetched:
                    raise
                try:
                    _download(self.setting, revision, again=True)
                except _UnavailableError:
                    raise damage from None
        downloaded = _download(self.setting, revision, again=False)
        self._fetched = True
        return _open_folder(downloaded, digest)


def _weights(exists: Callable[[str], bool]) -> str | None:
    """Name the weights to use, if the files make a whole model."""
    return next(filter(exists, WEIGHTS), None) if exists(TOKENIZER) else None


def _cached(name: str, revision: str | None) -> Path | None:
    try:
        tokenizer = hub.try_to_load_from_cache(name, TOKENIZER, revision=revision)
    except ValueError:
        return None
    if not isinstance(tokenizer, str):
        return None
    folder = Path(tokenizer).parent
    return folder if _weights(lambda file: (folder / file).is_file()) else None


def _download(name: str, revision: str | None, *, again: bool) -> Path:
    try:
        # Downloads retry for a long time, so ask first with a call that gives up quickly.
        listed = hub.model_info(name, revision=revision, timeout=HUB_TIMEOUT_SECONDS).siblings or []
        files = {file.rfilename for file in listed}
        if weights := _weights(files.__contains__):
            # The tokenizer comes last: a cached folder that has it is complete.
            for file in filter(files.__contains__, (POOLING, f"{weights}_data", weights, TOKENIZER)):
                path = hub.hf_hub_download(name, file, revision=revision, force_download=again)
            return Path(str(path)).parent
    except Exception as error:  # the client's errors and its transport's share no base
        raise _UnavailableError(
            f"{name} could not be downloaded from Hugging Face ({type(error).__name__}). "
            "Check the name and the network, or set KEEPWELL_EMBEDDING_MODEL to a folder that holds the model."
        ) from error
    raise _UnavailableError(f"{name} is not an ONNX model; choose another in KEEPWELL_EMBEDDING_MODEL. {_NEEDS}")


def _open_folder(folder: Path, expected_digest: str | None = None) -> Encoder:
    weights = _weights(lambda file: (folder / file).is_file())
    if not weights:
        raise _UnavailableError(f"{folder} holds no model. {_NEEDS}")
    try:
        # Named by content, so that moving a model embeds nothing again and replacing it does.
        digest = _digest([folder / file for file in (weights, f"{weights}_data", TOKENIZER, POOLING)])
        if expected_digest not in (None, digest):
            raise ValueError("its checksum is wrong")
        pooling = json.loads((folder / POOLING).read_bytes()) if (folder / POOLING).is_file() else {}
        first = bool(pooling.get("pooling_mode_cls_token"))
        calibration = Calibration(languages=frozenset({"en"}) if digest == DEFAULT_DIGEST else None)
        return Encoder(
            f"onnx-{digest}", folder / weights, folder / TOKENIZER, pool_first_token=first, calibration=calibration
        )
    except Exception as error:  # the runtime and the tokenizer raise plain exceptions
        raise _DamagedError(
            f"the model in {folder} is damaged or is not a sentence encoder ({str(error).strip()[:200]}). "
            "Replace its files, or set KEEPWELL_EMBEDDING_MODEL to another model."
        ) from error


def _digest(paths: list[Path]) -> str:
    whole = hashlib.sha256()
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:32]
