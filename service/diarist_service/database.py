"""The database: its tables, and bringing an older one up to date."""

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
)
from sqlalchemy.engine import Connection, ExceptionContext

from diarist import OptionError
from diarist_service.errors import DiskFullError
from diarist_service.settings import Settings

BUSY_TIMEOUT_S = 30

# Any change to a table, or to the JSON in it, needs a new file in migrations/versions.
metadata = MetaData()
jobs = Table(
    "jobs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("owner", String(32), nullable=False),
    Column("name", Text, nullable=False),
    Column("options", JSON, nullable=False),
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
    url = URL.create("sqlite", database=str(settings.data_dir / "diarist.db"))
    # An error would otherwise quote the values in its statement, which may be a transcript.
    engine = create_engine(url, hide_parameters=True, connect_args={"timeout": BUSY_TIMEOUT_S})
    event.listen(engine, "connect", _prepare_sqlite)
    event.listen(engine, "handle_error", _name_a_full_disk)
    with FileLock(settings.data_dir / "migration.lock"), engine.begin() as connection:
        _migrate(connection)
    return engine


def _migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    # Python's driver would commit each change of a table by itself, and a crash could split them.
    connection.exec_driver_sql("BEGIN")
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise OptionError(f"the database was written by a newer Diarist ({error})") from error


def _prepare_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.execute("PRAGMA secure_delete = ON")  # or deleted results would linger in the file


def _name_a_full_disk(context: ExceptionContext) -> None:
    if getattr(context.original_exception, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        raise DiskFullError("the server's disk is full")
