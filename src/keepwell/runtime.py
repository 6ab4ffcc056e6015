"""What one process holds. All of it can be thrown away: the database is the only truth."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_settings import SettingsError

from keepwell.domain.errors import InvalidError, UnavailableError, UnusableDatabaseError
from keepwell.search.cache import IndexCache
from keepwell.search.indexes import Indexes
from keepwell.search.semantic.model import Model
from keepwell.settings import MEGABYTE, Settings
from keepwell.storage.background.tally import Tally
from keepwell.storage.db import schema
from keepwell.storage.db.database import Database
from keepwell.storage.db.sealing import Sealer, key_in
from keepwell.storage.entries import feed

_SQLITE_HEADER_BYTES = 100


class LocalAccess(NamedTuple):
    """The key by which commands on this machine act as the owner. It lives as long as the server that made it."""

    key: str
    background: bool  # whether the server was started on demand, on a port of its own choice


@dataclass(frozen=True, slots=True)
class Runtime:
    settings: Settings
    database: Database
    tally: Tally
    sealer: Sealer
    model: Model
    indexes: Indexes
    local: LocalAccess | None = None

    @classmethod
    def open(cls, settings: Settings) -> "Runtime":
        """Make the data folder and the schema if they are missing. The model is not loaded yet."""
        database = Database(settings.database)
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            _refuse_emptied(database, settings)
            schema.migrate(database)
            given = settings.secret_key
            secret_key = given.get_secret_value() if given else key_in(settings.key_file)
        except OSError as error:
            raise UnavailableError(
                f"The data folder {settings.data_dir} cannot be used: {error.strerror}. Set KEEPWELL_DATA_DIR."
            ) from error
        model = Model(settings.embedding_model, settings.reranker_model)
        indexes = Indexes(settings.index_memory_mb * MEGABYTE, IndexCache(settings.index_cache))
        return cls(settings, database, Tally(database), Sealer(secret_key), model, indexes)

    def drop_outdated_indexes(self) -> list[Path]:
        """Delete the cached indexes that may hold words of removed entries, and return those that resist."""
        if (cache := self.indexes.cache) and (files := cache.files()):
            return cache.prune(files, feed.epochs(self.database, {scope_id for scope_id, _ in files.values()}))
        return []

    def close(self) -> None:
        self.tally.flush_if_possible()
        with suppress(UnavailableError):
            self.indexes.tidy()
        self.database.close()


def read_settings(**given: Any) -> Settings:
    """Read the settings that are not given from the environment, or refuse with the name of the variable at fault."""
    try:
        return Settings(**given)
    except SettingsError as failure:
        raise InvalidError(f"A setting is not valid JSON: {failure}.") from None
    except ValidationError as failure:
        error = failure.errors()[0]
        name = str(error["loc"][0]).upper()
        variable = name if name in ("AUTH_SECRET", "ADMIN_TOKEN") else f"KEEPWELL_{name}"
        raise InvalidError(error["msg"].removeprefix("Value error, "), variable) from None


def _refuse_emptied(database: Database, settings: Settings) -> None:
    """Refuse a SQLite file that has lost its content, which SQLite itself would take for a new database.

    The files that show earlier use are made after the database, so another process's first start is not mistaken for a
    loss.
    """
    if not database.is_sqlite or (file := database.path).parent != settings.data_dir:
        return
    signs = [settings.key_file, settings.url_file, settings.welcome_file, file.with_name(f"{file.name}-wal")]
    if any(sign.exists() for sign in signs) and file.is_file() and file.stat().st_size < _SQLITE_HEADER_BYTES:
        raise UnusableDatabaseError(
            "The database {file} is empty, although its folder has been in use. Move {name}* out of the folder, and "
            "then bring back a backup with `keepwell admin restore FILE`, or start again with an empty memory.",
            file=file,
            name=file.name,
        )


def served_settings() -> Settings:
    """Read the settings, with the URL of the server that last started on this data folder unless one is given."""
    settings = read_settings()
    if not settings.model_fields_set & {"public_url", "host", "port"}:
        with suppress(OSError):
            return settings.model_copy(update={"public_url": settings.url_file.read_text("utf-8").strip() or None})
    return settings
