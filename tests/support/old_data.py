"""What each schema stored, kept so that every later version has to open it. A stored fixture never changes."""

import gzip
import json
import tempfile
from contextlib import closing
from pathlib import Path

from alembic.script import ScriptDirectory

from keepwell.operations.transfer import backups, exporting
from keepwell.storage.db import schema
from tests.support.furnishing import furnish
from tests.support.people import Person
from tests.support.servers import serving

FOLDER = Path(__file__).parents[1] / "fixtures"


def todays():
    return FOLDER / f"schema-{ScriptDirectory.from_config(schema.alembic_config()).get_current_head()}"


def store(folder):
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving(Path(scratch)) as server,
        closing(Person(server)) as ana,
        closing(Person(server, "Luis")) as luis,
    ):
        about = {"key": furnish(ana, luis), "scope_id": ana.scope_id, "email": ana.email}
        about["rows"] = backups.back_up(server.runtime, backup := Path(scratch, "backup"))
        folder.mkdir(parents=True)
        (folder / "backup.db.gz").write_bytes(gzip.compress(backup.read_bytes()))
        (folder / "archive.zip").write_bytes(b"".join(exporting.as_archive(ana.scope)))
        (folder / "about.json").write_text(json.dumps(about, indent=2) + "\n")


if __name__ == "__main__":
    store(todays())
