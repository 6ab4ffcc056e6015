import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import huggingface_hub as hub
import pytest

from keepwell.search.semantic.encoder import Encoder
from keepwell.search.semantic.model import DEFAULT_MODEL, DEFAULT_REVISION, Model
from keepwell.search.semantic.model_files import TOKENIZER, WEIGHTS


@pytest.fixture
def original(encoder: Encoder) -> Path:
    return Path(str(hub.try_to_load_from_cache(DEFAULT_MODEL, TOKENIZER, revision=DEFAULT_REVISION))).parent


@pytest.fixture
def offline(monkeypatch: pytest.MonkeyPatch, encoder: Encoder) -> None:
    def refuse(*arguments: object, **options: object) -> None:
        raise ConnectionError

    monkeypatch.setattr(hub, "model_info", refuse)
    monkeypatch.setattr(hub, "hf_hub_download", refuse)


def loaded(setting: str | Path) -> Model:
    model = Model(str(setting))
    model.load()
    assert model.settled
    return model


@pytest.mark.parametrize("text", ["", " \n", "Short", "One more sentence here. " * 90, "订单缓存" * 200, "🚢" * 300])
def test_passages_overlap_and_cover_the_text(encoder: Encoder, text: str) -> None:
    passages = encoder.embed("A title " * 200, text)
    assert (passages[0].start, passages[-1].end) == (0, len(text))
    assert all(one.start < other.start < one.end for one, other in pairwise(passages))
    assert all(len(passage.token_bits) // 48 < 200 for passage in passages)


def test_embedding_reads_the_title_and_is_the_same_on_every_thread(encoder: Encoder) -> None:
    expected = encoder.embed("Queue", "We chose NATS")
    assert expected != encoder.embed("Lunch", "We chose NATS")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(encoder.embed, ["Queue"] * 8, ["We chose NATS"] * 8)) == [expected] * 8


def test_none_turns_meaning_off() -> None:
    model = loaded("none")
    assert model.encoder is None
    assert "KEEPWELL_EMBEDDING_MODEL" in str(model.problem)


@pytest.mark.usefixtures("offline")
def test_offline_a_cached_model_loads_and_another_says_why_not() -> None:
    assert loaded(DEFAULT_MODEL).problem is None
    assert "could not be downloaded" in str(loaded("example/absent").problem)


def test_a_folder_that_arrives_late_loads_under_the_same_name(tmp_path: Path, original: Path, encoder: Encoder) -> None:
    model = loaded(tmp_path / "model")
    assert "no folder" in str(model.problem)
    shutil.copytree(original, tmp_path / "model")
    model.load()
    assert model.problem is None
    assert model.encoder and model.encoder.name == encoder.name


@pytest.mark.parametrize("file", [WEIGHTS[0], TOKENIZER])
def test_a_damaged_file_is_reported(tmp_path: Path, original: Path, file: str) -> None:
    folder = shutil.copytree(original, tmp_path / "model")
    (folder / file).write_bytes(b"cut short")
    assert "damaged" in str(loaded(folder).problem)


@pytest.mark.usefixtures("offline")
def test_a_damaged_download_is_fetched_again_even_with_a_stale_token(
    tmp_path: Path, original: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    folder = shutil.copytree(original, tmp_path / original.relative_to(hub.constants.HF_HUB_CACHE))
    with (folder / WEIGHTS[0]).open("r+b") as weights:
        weights.seek(5_000_000)
        weights.write(b"flipped bits that would still load")
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path))
    model = loaded(DEFAULT_MODEL)
    assert "damaged" in str(model.problem)

    def download(name: str, file: str, revision: str, force_download: bool, token: bool | None) -> Path:
        assert token is False
        return shutil.copy(original / file, folder / file) if force_download else folder / file

    listing = SimpleNamespace(siblings=[SimpleNamespace(rfilename=file) for file in (WEIGHTS[0], TOKENIZER)])

    def describe(name: str, token: bool | None = None, **options: object) -> SimpleNamespace:
        if token is None:  # The stored token has expired.
            raise hub.errors.HfHubHTTPError("401", response=MagicMock())
        return listing

    monkeypatch.setattr(hub, "model_info", describe)
    monkeypatch.setattr(hub, "hf_hub_download", download)
    model.load()
    assert model.encoder
