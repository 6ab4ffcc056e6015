"""What one process holds. All of it can be thrown away: the database is the only truth."""

from dataclasses import dataclass

from keepwell.domain.errors import UnavailableError
from keepwell.search.indexes import Indexes
from keepwell.search.semantic.model import Model
from keepwell.settings import MEGABYTE, Settings
from keepwell.storage.background.tally import Tally
from keepwell.storage.db import schema
from keepwell.storage.db.database import Database
from keepwell.storage.db.sealing import Sealer, key_in


@dataclass(frozen=True, slots=True)
class Runtime:
    settings: Settings
    database: Database
    tally: Tally
    sealer: Sealer
    model: Model
    indexes: Indexes

    @classmethod
    def open(cls, settings: Settings) -> "Runtime":
        """Make the data folder and the schema if they are missing. The model is not loaded yet."""
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            given = settings.secret_key
            secret_key = given.get_secret_value() if given else key_in(settings.key_file)
        except OSError as error:
            raise UnavailableError(
                f"The data folder {settings.data_dir} cannot be used: {error.strerror}. Set KEEPWELL_DATA_DIR."
            ) from error
        database = Database(settings.database)
        schema.migrate(database)
        model, indexes = Model(settings.embedding_model), Indexes(settings.index_memory_mb * MEGABYTE)
        return cls(settings, database, Tally(database), Sealer(secret_key), model, indexes)

    def close(self) -> None:
        self.tally.flush_if_possible()
        self.database.close()
