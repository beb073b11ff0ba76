"""The database: its tables, and bringing an older one up to date."""

import logging
import sqlite3
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy import (
    JSON,
    URL,
    Column,
    Double,
    Engine,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    create_engine,
    event,
    make_url,
)
from sqlalchemy.engine import Connection, ExceptionContext
from sqlalchemy.exc import OperationalError

from diarist import OptionError
from diarist_service.errors import DiskFullError, UnavailableError
from diarist_service.settings import Settings

log = logging.getLogger(__name__)

BUSY_TIMEOUT_S, CONNECT_TIMEOUT_S = 30, 5
MIGRATION_LOCK = int.from_bytes(b"diarist")

# Any change to a table, or to the JSON in it, needs a new file in migrations/versions.
metadata = MetaData()
jobs = Table(
    "jobs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("owner", String(32), nullable=False),
    Column("name", Text, nullable=False),
    Column("options", JSON, nullable=False),
    Column("names", JSON),  # voiceprints, which are wiped when the job ends
    Column("status", String(8), nullable=False),
    Column("progress", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("lease", String(32)),  # the one worker that may report on a running job
    # Times are seconds since 1970.
    Column("created_at", Double, nullable=False),
    Column("changed_at", Double, nullable=False),  # queued, last heard from, or finished
    Column("error", JSON),
    Column("result", Text),
    Index("jobs_by_status", "status", "changed_at"),
    Index("jobs_by_owner", "owner", "created_at"),
)


def connect(settings: Settings) -> Engine:
    # Without `hide_parameters`, an error would quote its statement's values, such as a transcript.
    if settings.database_url:
        url = make_url(settings.database_url.get_secret_value()).set(
            drivername="postgresql+psycopg"
        )
        options = {"connect_timeout": CONNECT_TIMEOUT_S}
        engine = create_engine(url, hide_parameters=True, pool_pre_ping=True, connect_args=options)
        begin = f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"  # replicas start together
    else:
        url = URL.create("sqlite", database=str(settings.data_dir / "diarist.db"))
        engine = create_engine(url, hide_parameters=True, connect_args={"timeout": BUSY_TIMEOUT_S})
        event.listen(engine, "connect", _prepare_sqlite)
        begin = "BEGIN"  # or each change of a table would commit by itself
    event.listen(engine, "handle_error", _name_the_fault)
    with FileLock(settings.data_dir / "migration.lock"), engine.begin() as connection:
        connection.exec_driver_sql(begin)
        _migrate(connection)
    return engine


def _migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise OptionError(f"the database was written by a newer Diarist ({error})") from error


def _prepare_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.execute("PRAGMA secure_delete = ON")  # or deleted results would linger in the file


def _name_the_fault(context: ExceptionContext) -> None:
    if getattr(context.original_exception, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        raise DiskFullError("the server's disk is full")
    if isinstance(context.sqlalchemy_exception, OperationalError) and not context.is_pre_ping:
        log.warning("The database failed", extra={"cause": str(context.original_exception)})
        raise UnavailableError("the database of jobs cannot be used just now")
