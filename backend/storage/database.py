"""The main SQLite database: connections, transactions and migrations."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from alembic import command
from alembic.config import Config as AlembicConfig
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.orm import Session

from backend.config import Config
from backend.storage import disk
from dtu_engine.errors import InputError

MIGRATIONS = Path(__file__).with_name("migrations")
RESERVE_BYTES = 4 * 2**20
RESTORE = "Restore a backup into an empty folder with 'dtu restore BACKUP --data-dir NEW', and serve that."


def check_format(path: Path) -> None:
    """Refuse, without changing it, a database that is damaged or comes from a newer release."""
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                return
            found = {version for (version,) in connection.execute("SELECT version_num FROM alembic_version")}
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is not a readable DTU Explorer database ({error}). {RESTORE}") from None
    if not found <= {script.revision for script in ScriptDirectory(MIGRATIONS).walk_revisions()}:
        raise InputError(f"{path} was written by a newer DTU Explorer and was left as it is. Upgrade to open it.")


def require_database(config: Config) -> None:
    """For commands that work on a server's data, and must not start an empty one in a mistyped folder."""
    if not config.database_file.exists():
        raise InputError(f"{config.data_dir} holds no DTU Explorer database. Give the server's --data-dir.")
    check_format(config.database_file)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    # Without this the driver starts transactions late, and schema changes outside them.
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN"))


class Database:
    def __init__(self, path: Path) -> None:
        check_format(path)
        if not path.exists():  # An admin's own data folder may be open to others. SQLite's side files follow this one.
            path.touch(0o600)
        url = URL.create("sqlite", database=str(path))
        self.engine = create_engine(url, connect_args={"timeout": 30}, pool_size=16, max_overflow=-1)
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)
        self._writer = self.engine.execution_options(begin="BEGIN IMMEDIATE")
        self._turn = threading.Lock()
        self._reserve = path.with_name("reserve")
        self._migrate()

    def _migrate(self) -> None:
        config = AlembicConfig()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self._writer.begin() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    def read(self) -> Session:
        """Use in a `with` block; it sees one state of the database."""
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """The only writer until the block ends, when its changes are on disk. Do not nest these."""
        with self._turn, Session(self._writer, expire_on_commit=False) as session, session.begin():
            self._mind_reserve()
            yield session

    def _mind_reserve(self) -> None:
        """Hold back some space and give it up on a full disk, where even a deletion must be written down first."""
        free = disk.free_bytes(self._reserve.parent)
        if free < RESERVE_BYTES // 8:
            self._reserve.unlink(missing_ok=True)
        elif free > 3 * RESERVE_BYTES and not self._reserve.exists():
            with suppress(OSError):
                self._reserve.write_bytes(os.urandom(RESERVE_BYTES))  # A file system may compress zeros away.

    def close(self) -> None:
        self.engine.dispose()
