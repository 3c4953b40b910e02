"""Server: a data folder that one process has opened, with its database and its queue."""

import fcntl
import logging
import secrets
import threading
from typing import IO, Self

from sqlalchemy import select

from backend.auth import tokens
from backend.auth.attempts import Attempts
from backend.config import Config
from backend.context import LOCAL, Caller, Context
from backend.jobs.queue import JobQueue
from backend.storage import housekeeping
from backend.storage.database import Database, check_format
from backend.storage.models import UserRow
from dtu_engine.errors import InputError

log = logging.getLogger("dtu.server")


def _lock_folder(config: Config) -> IO[str]:
    """Hold the data folder until the returned file is closed or this process dies."""
    file = (config.data_dir / "lock").open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise InputError(f"A server is already using {config.data_dir}. Stop it, or give another --data-dir.") from None
    return file


class Server:
    """Use it in a `with` block, during which jobs run."""

    def __init__(self, config: Config) -> None:
        check_format(config.database_file)
        housekeeping.check_database_is_there(config)
        config.make_folders()
        self._lock = _lock_folder(config)
        self.config = config
        self.database = Database(config.database_file)
        self.queue = JobQueue(config, self.database)
        self.attempts = Attempts()
        self.has_users = False
        self.look_for_users()
        self.setup_code = "-".join(secrets.token_hex(3) for _ in range(3))
        """Shown in the log, so that the first admin is whoever runs the server and not whoever comes first."""
        self.key = tokens.new_secret()
        """Without accounts, it lets the server's own user in where their connection does not show whose it is."""
        self._closing = threading.Event()
        self._housekeeper = threading.Thread(target=self._keep_house, name="housekeeping", daemon=True)
        housekeeping.clear_remains(config, self.database)

    def look_for_users(self) -> None:
        """A restore may bring the first accounts while the server runs."""
        with self.database.read() as session:
            if session.scalar(select(UserRow.id).limit(1)) is not None:
                self.has_users = True

    @property
    def accounts_required(self) -> bool:
        """A folder that once had accounts keeps them, wherever it is served."""
        return self.has_users or self.config.is_exposed

    def is_key(self, offered: str) -> bool:
        return not self.accounts_required and secrets.compare_digest(
            offered.encode(errors="replace"), self.key.encode()
        )

    def context(self, caller: Caller = LOCAL) -> Context:
        """For work outside a request, by default with every right."""
        return Context(self, caller)

    def __enter__(self) -> Self:
        self._expire()
        self.queue.start()
        self._housekeeper.start()
        if self.accounts_required and not self.has_users:
            log.warning("Open the site to create the first admin. The set-up code is %s", self.setup_code)
        return self

    def __exit__(self, *_error: object) -> None:
        self._closing.set()
        self._housekeeper.join()
        self.queue.close()
        self.database.close()
        self._lock.close()

    def _keep_house(self) -> None:
        while not self._closing.wait(min(3600, self.config.upload_expiry_hours * 1800)):
            self._expire()

    def _expire(self) -> None:
        try:
            housekeeping.expire(self.config, self.database)
        except Exception:
            log.exception("Expired uploads could not be removed")
