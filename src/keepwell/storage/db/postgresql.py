"""Connecting to PostgreSQL, whether directly or through a pooler such as PgBouncer."""

import re
from typing import Any

from sqlalchemy import URL, exc, make_url

from keepwell.domain.errors import InvalidError, UnavailableError

_PATIENCE = {"connect_timeout": "10", "keepalives_idle": "15", "keepalives_interval": "5", "keepalives_count": "3"}
# Hosting services put these in the URLs that they hand out, for other drivers. They mean nothing to libpq.
_FOR_OTHER_DRIVERS = ("pgbouncer", "supa", "connection_limit", "pool_timeout")
_SEVERAL_HOSTS = re.compile(r"([\w+]+://(?:[^@]*@)?)([^/?@]*,[^/?@]*)([/?][^@]*)?")


def parse_url(url: str, name: str) -> URL:
    """Return the URL as the driver takes it. `name` is what a refusal calls the URL."""
    several = _SEVERAL_HOSTS.fullmatch(url)  # libpq's `host:port,host:port`, which SQLAlchemy takes only as a query
    try:
        parsed = make_url(several[1] + (several[3] or "") if several else url)
    except (exc.ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgres", "postgresql"):
        raise InvalidError("must start with postgresql:// or sqlite:///", name)
    try:
        from psycopg import ProgrammingError, conninfo
    except ModuleNotFoundError:
        raise UnavailableError("PostgreSQL needs its driver: install Keepwell with the `postgres` extra.") from None
    given = parsed.difference_update_query(_FOR_OTHER_DRIVERS).query
    query: dict[str, Any] = {**_PATIENCE, **given}
    try:
        conninfo.make_conninfo("", **dict.fromkeys(given, ""))
        if several:
            hosts = conninfo.conninfo_to_dict(f"postgresql://{several[2]}")
            query = {"target_session_attrs": "read-write", **hosts, **query}
    except ProgrammingError as error:
        raise InvalidError("is not understood by PostgreSQL: {reason}", name, reason=str(error).strip()) from None
    return parsed.set(drivername="postgresql+psycopg", query=query)


def configure(connection: Any, _record: object) -> None:
    """Set up a new connection.

    A pooler may give each transaction another session, so nothing may be kept in one: no prepared statement and no
    setting. A pooler shows itself by the process id that it makes up for its client.
    """
    if connection.execute("SELECT pg_backend_pid()").fetchone()[0] != connection.info.backend_pid:
        connection.prepare_threshold = None
    else:
        # The server must notice a replica whose machine is gone, since that replica may hold a scope's lock.
        connection.execute(
            "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3; "
            "SET tcp_user_timeout = 30000; SET jit = off"
        )
    connection.commit()
