"""A whole installation: backing it up, restoring it, and moving it to another database."""

from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from keepwell.domain.errors import InvalidError, NotErasedError
from keepwell.operations.webhooks.delivery import SECRET_PURPOSE
from keepwell.runtime import Runtime
from keepwell.storage.background import watch_rows
from keepwell.storage.db import backup_files, copying, erasure_rows, schema
from keepwell.storage.db.database import Database, Transaction
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.db.sealing import Sealer, key_in
from keepwell.storage.history import restoring
from keepwell.storage.identity import revocations, scope_rows
from keepwell.storage.identity.revocations import Withheld

Counts = dict[str, int]
"""This holds the number of rows in each table."""


class Restored(NamedTuple):
    counts: Counts
    earlier: Path | None  # a backup of what was replaced
    unreadable_secrets: int  # of webhooks
    withheld: Withheld | None  # None if the replaced database was empty, or another installation's
    withheld_records: int  # of history


def dated_file(folder: Path, name: str) -> Path:
    return folder / f"{name}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.db"


def _require_installation(runtime: Runtime) -> None:
    """Raise an error if the database is empty, as it is when a command runs without the server's settings."""
    if not scope_rows.any_exist(runtime.database):
        raise InvalidError(
            "This database is empty. Set KEEPWELL_DATA_DIR and KEEPWELL_DATABASE_URL as the server has them."
        )


def back_up(runtime: Runtime, file: Path) -> Counts:
    """Write the whole installation to a file. The secret key is included only if the server made it itself."""
    if file.exists() and not (file.is_file() and file.stat().st_size == 0):
        raise InvalidError("{file} exists already. Name a new file, or a folder to get a dated name.", file=file)
    _require_installation(runtime)
    settings = runtime.settings
    return backup_files.write(runtime.database, file, None if settings.secret_key else key_in(settings.key_file))


def restore(runtime: Runtime, file: Path) -> Restored:
    """Replace everything, in one transaction. Running servers answer from the backup at once.

    Access that has been taken away since the backup stays away, and so does history that has been forgotten.
    """
    folder = runtime.settings.data_dir
    with suppress(NotErasedError):  # The notes of unfinished erasures are about to be replaced too.
        scrub(runtime)
    with backup_files.opened(file, folder) as backup, backup.database.transaction() as source:
        scope_rows.renew_epochs(source)
        unreadable = _reseal(source, Sealer(backup.secret_key) if backup.secret_key else runtime.sealer, runtime.sealer)
        with copying.alone(runtime.database) as target:
            earlier = dated_file(folder, "before-restore") if scope_rows.any_exist(target) else None
            if earlier:
                back_up(runtime, earlier)
            records, withheld = restoring.withhold(target, source), revocations.carry_over(target, source)
            erasure_rows.finish(source, [each.id for each in erasure_rows.unfinished(source)])
            copying.replace_all(source, target)
        runtime.drop_outdated_indexes()
        return Restored(copying.count_rows(source), earlier, unreadable, withheld, records)


def _reseal(tx: Transaction, old: Sealer, new: Sealer) -> int:
    """Encrypt webhook secrets under this installation's key, and count those that the old key cannot decrypt."""
    unreadable = 0
    for scope_id, uid, sealed in watch_rows.sealed_secrets(tx):
        if (secret := old.unseal(SECRET_PURPOSE, sealed)) is None:
            unreadable += 1
        else:
            watch_rows.set_columns(tx, scope_id, uid, sealed_secret=new.seal(SECRET_PURPOSE, secret))
    return unreadable


def move(runtime: Runtime, url: str) -> Counts:
    """Copy everything to an empty database. Writes wait meanwhile, so the copy lacks none that was acknowledged."""
    _require_installation(runtime)
    with closing(Database(url, "URL")) as database:
        schema.migrate(database)
        with copying.alone(database) as target:
            if scope_rows.any_exist(target):
                raise InvalidError(
                    "That database holds an installation already. Name an empty one, or restore a backup over it."
                )
            with copying.alone(runtime.database) as source:
                copying.replace_all(source, target)
                return copying.count_rows(source)
