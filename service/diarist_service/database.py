"""The database: its tables, and bringing an older one up to date."""

import logging
import sqlite3
from contextlib import suppress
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
    Delete,
    Double,
    Engine,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    Update,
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
        url = URL.create("sqlite", database=str(_private_file(settings.data_dir / "diarist.db")))
        engine = create_engine(url, hide_parameters=True, connect_args={"timeout": BUSY_TIMEOUT_S})
        event.listen(engine, "connect", _prepare_sqlite)
        begin = "BEGIN"  # or each change of a table would commit by itself
    event.listen(engine, "handle_error", _name_the_fault)
    with FileLock(settings.data_dir / "migration.lock"), engine.begin() as connection:
        connection.exec_driver_sql(begin)
        _migrate(connection)
    return engine


def change(engine: Engine, statement: Delete | Update) -> int:
    """Update or delete rows, and say how many. This works on a full disk too.

    SQLite first copies the pages that it changes into a journal file. With no room for that, the
    journal is kept in memory, or nobody could delete a job to make room.
    """
    try:
        with engine.begin() as connection:
            return connection.execute(statement).rowcount
    except DiskFullError:
        with engine.connect() as connection:
            connection.detach()  # the setting must not return to the pool
            connection.exec_driver_sql("PRAGMA journal_mode = MEMORY")
            changed = connection.execute(statement).rowcount
            connection.commit()
            return changed


def _private_file(path: Path) -> Path:
    """It holds transcripts, so only its owner may read it. SQLite's journal gets the same mode."""
    if not path.exists():
        path.touch(0o600)
    if path.stat().st_mode & 0o077:
        with suppress(PermissionError):  # it is another user's, who shares it on purpose
            path.chmod(0o600)
    return path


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
    code = getattr(context.original_exception, "sqlite_errorcode", 0) & 0xFF  # without its detail
    if code == sqlite3.SQLITE_FULL:
        raise DiskFullError("the server's disk is full")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        raise UnavailableError(
            "the database of jobs, diarist.db in DIARIST_DATA_DIR, is damaged. Restore it from a "
            "backup, or move it away to start with no jobs"
        )
    if isinstance(context.sqlalchemy_exception, OperationalError) and not context.is_pre_ping:
        log.warning("The database failed", extra={"cause": str(context.original_exception)})
        raise UnavailableError("the database of jobs cannot be used just now")
