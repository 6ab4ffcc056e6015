"""Finding a model's files, in a folder or on Hugging Face, and the graph that they make."""

import hashlib
import importlib.util
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import huggingface_hub as hub
from huggingface_hub import constants

from keepwell.domain.errors import KeepwellError
from keepwell.domain.messages import Message

T = TypeVar("T")

SAFETENSORS = "model.safetensors"
# The best comes first.
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx", SAFETENSORS)
TOKENIZER = "tokenizer.json"
CONFIG = "config.json"
POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
MODULES = "modules.json"
CARD = "README.md"
HUB_TIMEOUT_SECONDS = 5

_NEEDS = Message(
    "It needs tokenizer.json, and either model.safetensors with config.json, "
    "or model.onnx or model_quantized.onnx at its top or in onnx/."
)


class UnavailableModelError(KeepwellError):
    """Why there is no model, and what to do about it."""


class _DamagedError(UnavailableModelError):
    """The files are there but do not load."""


class ModelSource(Generic[T]):
    """The folder or the Hugging Face name that a setting gives. `read` makes the model of a folder and its weights."""

    def __init__(
        self, variable: str, name: str, kind: str, read: Callable[[Path, Path], T], revision: str | None = None
    ) -> None:
        self._variable, self._name, self._kind, self._read, self._revision = variable, name, kind, read, revision
        self._fetched = False

    def open(self) -> T:
        folder = Path(self._name).expanduser() if self._name.startswith("~/") else Path(self._name)
        if folder.is_dir():
            return self._open_folder(folder)
        if folder.is_absolute() or self._name.startswith((".", "~")):
            raise UnavailableModelError(
                "there is no folder {folder}. Put the model there, or set {setting}.",
                folder=folder,
                setting=self._variable,
            )
        if cached := self._cached():
            try:
                return self._open_folder(cached)
            except _DamagedError as damage:
                # What fails straight after a download would fail after every retry's download too.
                if self._fetched:
                    raise
                try:
                    self._download(again=True)
                except UnavailableModelError:
                    raise damage from None
        downloaded = self._download(again=False)
        self._fetched = True
        return self._open_folder(downloaded)

    def _cached(self) -> Path | None:
        """Look in the hub's cache by its documented layout. Its client takes as long to load as the model does."""
        repository = Path(constants.HF_HUB_CACHE, "--".join(("models", *self._name.split("/"))))
        try:
            folder = repository / "snapshots" / (self._revision or (repository / "refs" / "main").read_text("ascii"))
        except (OSError, ValueError):
            return None
        return folder if _weights(lambda file: (folder / file).is_file()) else None

    def _download(self, *, again: bool) -> Path:
        try:
            # Downloads retry for a long time, so ask first with a call that gives up quickly.
            describe, token = (
                partial(hub.model_info, self._name, revision=self._revision, timeout=HUB_TIMEOUT_SECONDS),
                None,
            )
            try:
                listed = describe().siblings
            except (
                hub.errors.HfHubHTTPError
            ):  # The hub refuses a stored token that has expired, even for a public model.
                listed = describe(token=(token := False)).siblings
            files = {file.rfilename for file in listed or ()}
            if weights := _weights(files.__contains__):
                self._require_extra(weights)
                described = () if self._revision else (CONFIG, PROMPTS, MODULES, CARD)  # Keepwell knows what it pins.
                # The tokenizer comes last: a cached folder that has it is complete.
                for file in filter(files.__contains__, (*described, POOLING, f"{weights}_data", weights, TOKENIZER)):
                    path = hub.hf_hub_download(
                        self._name, file, revision=self._revision, force_download=again, token=token
                    )
                return Path(str(path)).parent
        except UnavailableModelError:
            raise
        except Exception as error:  # the client's errors and its transport's share no base
            raise UnavailableModelError(
                "{name} could not be downloaded from Hugging Face ({cause}). "
                "Check the name and the network, or set {setting} to a folder that holds the model.",
                name=self._name,
                cause=type(error).__name__,
                setting=self._variable,
            ) from error
        raise UnavailableModelError(
            "{name} lacks files; choose another model in {setting}. {needs}",
            name=self._name,
            setting=self._variable,
            needs=_NEEDS,
        )

    def _open_folder(self, folder: Path) -> T:
        if not (weights := _weights(lambda file: (folder / file).is_file())):
            raise UnavailableModelError("{folder} holds no model. {needs}", folder=folder, needs=_NEEDS)
        self._require_extra(weights)
        try:
            return self._read(folder, folder / weights)
        except Exception as error:  # the runtime and the tokenizer raise plain exceptions
            refusal = UnavailableModelError if isinstance(error, NotImplementedError) else _DamagedError
            raise refusal(
                "the model in {folder} is damaged or is not {kind} ({cause}). "
                "Replace its files, or set {setting} to another model.",
                folder=folder,
                kind=Message(self._kind),
                cause=str(error).strip()[:200],
                setting=self._variable,
            ) from error

    def _require_extra(self, weights: str) -> None:
        if weights == SAFETENSORS and not all(map(importlib.util.find_spec, ("onnx", "safetensors"))):
            raise UnavailableModelError(
                "{name} comes as safetensors, which only the extra `models` can read. "
                "Install `keepwell[models]`, or unset {setting}.",
                name=self._name,
                setting=self._variable,
            )


def _weights(exists: Callable[[str], bool]) -> str | None:
    """Name the weights to use, if the files make a whole model."""
    found = next(filter(exists, WEIGHTS), None)
    return found if exists(TOKENIZER) and (found != SAFETENSORS or exists(CONFIG)) else None


@contextmanager
def onnx_graph(weights: Path, *, scores: bool = False) -> Iterator[Path]:
    """Give the ONNX file of these weights, which is a temporary one if they had to be converted."""
    if weights.name != SAFETENSORS:
        yield weights
        return
    from keepwell.search.semantic import bert  # It imports the extra.

    with tempfile.TemporaryDirectory(prefix="keepwell-model-") as folder:
        bert.convert(weights, weights.with_name(CONFIG), graph := Path(folder) / "model.onnx", scores=scores)
        yield graph


def digest(paths: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:32]
