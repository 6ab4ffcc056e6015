"""The configured encoder and reranker, and what a model's files say about how to use it."""

import json
import re
import threading
from pathlib import Path
from typing import Any

from keepwell.domain.messages import Message
from keepwell.search.semantic.calibration import Calibration
from keepwell.search.semantic.encoder import Encoder, Prefixes
from keepwell.search.semantic.model_files import (
    CARD,
    CONFIG,
    MODULES,
    POOLING,
    PROMPTS,
    SAFETENSORS,
    TOKENIZER,
    ModelSource,
    UnavailableModelError,
    digest,
    onnx_graph,
)
from keepwell.search.semantic.reranker import Reranker

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DEFAULT_DIGEST = "80f4ac48976a8863ccb0256d48a3bf60"

# These families were trained with prefixes that their files do not declare, so they are known by their names.
_UNDECLARED_PREFIXES = {
    r"\be5\b": Prefixes("query: ", "passage: "),
    r"\bbge-\w+-en\b": Prefixes("Represent this sentence for searching relevant passages: "),
}


class Model:
    """The configured models, which may arrive late or never."""

    def __init__(self, setting: str, reranker: str = "") -> None:
        self.setting = setting.strip() or DEFAULT_MODEL
        self.encoder: Encoder | None = None
        self.reranker: Reranker | None = None
        self.problem: str | None = Message(
            "Search by meaning is off until the model has loaded; words are searched meanwhile."
        )
        self.reranker_problem: str | None = None
        self._loading = threading.Lock()
        self._encoder_source = self._reranker_source = None
        if self.setting.lower() == "none":
            self.problem = Message(
                "Search by meaning is off because KEEPWELL_EMBEDDING_MODEL is 'none'; unset it to turn it on."
            )
        else:
            revision = DEFAULT_REVISION if self.setting == DEFAULT_MODEL else None
            self._encoder_source = ModelSource(
                "KEEPWELL_EMBEDDING_MODEL", self.setting, "a sentence encoder", self._read_encoder, revision
            )
        if reranker.strip().lower() not in ("", "none"):
            self._reranker_source = ModelSource(
                "KEEPWELL_RERANKER_MODEL", reranker.strip(), "a cross-encoder", _read_reranker
            )
        self.settled = not self.awaited

    @property
    def awaited(self) -> bool:
        """Whether a model that is configured has not loaded."""
        return bool((self._encoder_source and not self.encoder) or (self._reranker_source and not self.reranker))

    def load(self) -> None:
        """Load the models, or say in `problem` and `reranker_problem` why not. Call again to retry."""
        with self._loading:
            if self._encoder_source and not self.encoder:
                try:
                    self.encoder, self.problem = self._encoder_source.open(), None
                except (UnavailableModelError, OSError) as error:
                    self.problem = Message("Search by meaning is off: {reason}", reason=_reason(error))
            if self._reranker_source and not self.reranker:
                try:
                    self.reranker, self.reranker_problem = self._reranker_source.open(), None
                except (UnavailableModelError, OSError) as error:
                    self.reranker_problem = Message("Reranking is off: {reason}", reason=_reason(error))
            self.settled = True

    def _read_encoder(self, folder: Path, weights: Path) -> Encoder:
        # Named by content, so that moving a model embeds nothing again and replacing it does.
        content = digest([weights, weights.with_name(f"{weights.name}_data"), folder / TOKENIZER, folder / POOLING])
        if content == DEFAULT_DIGEST:
            english = Calibration(languages=frozenset({"en"}))
            return Encoder(f"onnx-{content}", weights, folder / TOKENIZER, calibration=english)
        if self.setting == DEFAULT_MODEL:
            raise ValueError("its checksum is wrong")
        if any(
            name.endswith("ForSequenceClassification") for name in _json(folder / CONFIG).get("architectures") or ()
        ):
            raise NotImplementedError("it is a classifier, such as a reranker")
        modes = {mode for mode, used in _json(folder / POOLING).items() if mode.startswith("pooling_mode") and used}
        dense = any(module["type"].endswith("Dense") for module in _json(folder / MODULES))
        if weights.name == SAFETENSORS and (dense or modes - {"pooling_mode_cls_token", "pooling_mode_mean_tokens"}):
            raise NotImplementedError("its pooling is neither the mean of its tokens nor the first of them")
        with onnx_graph(weights) as graph:
            return Encoder(
                f"onnx-{content}",
                graph,
                folder / TOKENIZER,
                pool_first_token="pooling_mode_cls_token" in modes,
                prefixes=_prefixes(folder, Path(self.setting).name),
                languages=_languages(folder / CARD),
            )


def _reason(error: UnavailableModelError | OSError) -> str:
    return error.message if isinstance(error, UnavailableModelError) else str(error)


def _read_reranker(folder: Path, weights: Path) -> Reranker:
    with onnx_graph(weights, scores=True) as graph:
        return Reranker(graph, folder / TOKENIZER)


def _json(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.is_file() else {}


def _prefixes(folder: Path, name: str) -> Prefixes:
    prompts = _json(folder / PROMPTS).get("prompts") or {}
    declared = Prefixes(prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or "")
    known = (prefixes for family, prefixes in _UNDECLARED_PREFIXES.items() if re.search(family, name, re.IGNORECASE))
    return declared if any(declared) else next(known, declared)


def _languages(card: Path) -> frozenset[str] | None:
    """Return the languages that the front matter of a model's card lists. None stands for all of them."""
    import yaml  # The default model has no use for it.

    try:
        listed = next(yaml.safe_load_all(card.read_bytes()))["language"]
        codes = frozenset(str(code)[:2] for code in ([listed] if isinstance(listed, str) else listed))
    except (OSError, yaml.YAMLError, LookupError, TypeError, StopIteration):
        return None
    return None if "multilingual" in listed else codes or None
