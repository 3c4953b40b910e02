"""The queue: starts waiting jobs, publishes what they made, and takes up the work again after a crash.

The database holds the state. An item turns ready only after its folder is complete and has its final name.
"""

import logging
import threading
from collections import Counter

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from backend.config import GB, Config
from backend.errors import DISK_FULL
from backend.jobs.messages import INPUTS, Order, Report
from backend.jobs.process import JobProcess
from backend.kinds import Parent, kind_named
from backend.schemas import UNFINISHED, Origin
from backend.storage import disk
from backend.storage.database import Database
from backend.storage.models import ItemRow, new_id, now
from backend.storage.sheets import sheet_rows_of
from backend.storage.sources import plan_staging
from dtu_engine.errors import InputError

MAX_ATTEMPTS = 3
log = logging.getLogger("dtu.jobs")


class JobQueue:
    def __init__(self, config: Config, database: Database) -> None:
        self._config = config
        self._database = database
        self._running: dict[str, tuple[JobProcess, threading.Thread]] = {}
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._closing = threading.Event()
        self._dispatcher = threading.Thread(target=self._dispatch, name="queue", daemon=True)

    def start(self) -> None:
        with self._database.write() as session:
            for row in session.scalars(select(ItemRow).where(ItemRow.state == "running")):
                if row.attempts < MAX_ATTEMPTS:
                    row.state = "queued"
                else:
                    _fail(row, f"The server stopped {MAX_ATTEMPTS} times while this job ran. Retry it to go on.")
        self._dispatcher.start()

    def close(self) -> None:
        """Stop all jobs. They wait for the next start, and this attempt is not held against them."""
        self._closing.set()
        self.wake()
        self._dispatcher.join()
        for item_id in list(self._running):
            self.stop(item_id)
        with self._database.write() as session:
            running = update(ItemRow).where(ItemRow.state == "running")
            session.execute(running.values(state="queued", attempts=ItemRow.attempts - 1))

    def wake(self) -> None:
        self._wake.set()

    def progress(self, item_id: str) -> Report | None:
        running = self._running.get(item_id)
        return running[0].latest if running else None

    def stop(self, item_id: str) -> None:
        """End an item's process and wait for it. The caller has already recorded what becomes of the item."""
        with self._lock:
            running = self._running.get(item_id)
        if running:
            running[0].stop("The job was stopped.")
            running[1].join()

    def _dispatch(self) -> None:
        while not self._closing.is_set():
            self._wake.clear()
            try:
                self._enforce_limits()
                with self._lock:
                    while len(self._running) < self._config.max_jobs and self._start_next():
                        pass
            except Exception:
                log.exception("The queue could not start a job and will try again")
            self._wake.wait(0.25 if self._running else 5)

    def _enforce_limits(self) -> None:
        """Stop a job before it takes the last of the disk or the memory from everything else."""
        limit = self._config.job_memory_gb
        processes = [process for process, _thread in list(self._running.values())]
        for process in processes:
            if limit is not None and process.memory() > limit * GB:
                process.stop(f"The job needed more than the {limit:g} GB of memory that DTU_JOB_MEMORY_GB allows.")
        if processes and disk.free_bytes(self._config.data_dir) < self._config.min_free_gb * GB / 2:
            max(processes, key=lambda process: disk.tree_bytes(process.order.work)).stop(DISK_FULL)

    def _next(self, session: Session) -> ItemRow | None:
        """The oldest job that can start, of the owner who has the fewest running."""
        busy = Counter(session.scalars(select(ItemRow.owner_id).where(ItemRow.state == "running")))
        rows = session.scalars(select(ItemRow).where(ItemRow.state == "queued", ItemRow.id.not_in(self._running)))
        free = [row for row in rows if not any(parent.state in UNFINISHED for parent in row.parents)]
        return min(free, key=lambda row: (busy[row.owner_id], row.queued), default=None)

    def _start_next(self) -> bool:
        with self._database.write() as session:
            row = self._next(session)
            if row is None:
                return False
            try:
                order = self._order(session, row)
            except InputError as error:
                _fail(row, str(error))
                return True
            except Exception as error:  # Left queued, it would be chosen again and hold up every other job.
                log.exception("A job could not be prepared", extra={"item": row.id})
                _fail(row, f"The job could not start ({type(error).__name__}). The server's log has the details.")
                return True
            row.state, row.started, row.attempts = "running", now(), row.attempts + 1
        try:
            order.output.mkdir(parents=True)
            process = JobProcess(order, self._config.logs_dir / f"{row.id}.log")
        except OSError as error:
            self._settle(row.id, order, Report(error=f"The job could not start: {error.strerror}."))
            return True
        thread = threading.Thread(target=self._follow, args=(row.id, process), name=f"job-{row.id}", daemon=True)
        self._running[row.id] = process, thread
        thread.start()
        log.info("Job started", extra={"item": row.id, "kind": row.kind, "attempt": row.attempts})
        return True

    def _order(self, session: Session, row: ItemRow) -> Order:
        config, origin = self._config, Origin.model_validate(row.request)
        if disk.free_bytes(config.data_dir) < config.min_free_gb * GB / 2:
            raise InputError(DISK_FULL)
        work = config.work_dir / row.id
        # Each attempt writes elsewhere, since a killed server's job may take a moment to die.
        for earlier in work.glob("attempt-*"):
            disk.remove(earlier)
        return Order(
            kind=row.kind,
            settings=row.settings,
            parents=[self._parent(session, row, parent_id) for parent_id in origin.parents],
            staging=plan_staging(config, session, origin.files, row.owner_id),
            imported=origin.imported,
            work=work,
            output=work / f"attempt-{new_id()}" / "output",
            indexes=config.index_dir,
            threads=config.job_threads,
            niceness=config.job_niceness,
            scheduler=config.scheduler,
        )

    def _parent(self, session: Session, child: ItemRow, parent_id: str) -> Parent:
        row = session.get(ItemRow, parent_id)
        if row is None:
            raise InputError("What this was to be made from has been deleted.")
        if row.state != "ready" or row.summary is None:
            raise InputError(f"'{row.name}', which this needs, did not finish. Retry that first, then this.")
        folder, summary = self._config.items_dir / row.id, row.summary
        if row.kind == "dataset" and child.kind != "dataset":
            summary = summary | {"sheet": sheet_rows_of(session, row, child.sheet_version)}
        return Parent(id=row.id, kind=row.kind, name=row.name, folder=folder, settings=row.settings, summary=summary)

    def _follow(self, item_id: str, process: JobProcess) -> None:
        try:
            report = process.follow()
            if report.summary is not None or not self._closing.is_set():
                self._settle(item_id, process.order, report)
        finally:
            with self._lock:
                del self._running[item_id]
            self.wake()

    def _settle(self, item_id: str, order: Order, report: Report) -> None:
        """Record the outcome, trying until the database takes it: a full disk may delay that."""
        while True:
            if report.summary is None:
                disk.remove(order.output.parent)
                disk.remove(order.work / INPUTS)  # Its links would keep deleted uploads on the disk.
            try:
                self._record(item_id, order, report)
                break
            except Exception as error:
                log.exception("A job's outcome could not be stored", extra={"item": item_id})
                disk.remove(self._config.items_dir / item_id)
                report = Report(error=report.error or f"The result could not be stored ({type(error).__name__}).")
                if self._closing.wait(1):
                    return
        if report.summary is not None:
            disk.remove(order.work)
        log.info("Job ended", extra={"item": item_id, "kind": order.kind, "error": report.error})

    def _record(self, item_id: str, order: Order, report: Report) -> None:
        with self._database.write() as session:
            row = session.get(ItemRow, item_id)
            if row is None or row.state != "running":
                return
            if report.summary is None:
                _fail(row, report.error)
                return
            kind = kind_named(row.kind)
            row.headline = kind.headline(kind.summary.model_validate(report.summary))
            row.state, row.summary, row.finished = "ready", report.summary, now()
            disk.publish(order.output, self._config.items_dir / item_id)


def _fail(row: ItemRow, reason: str | None) -> None:
    row.state, row.error, row.finished = "failed", reason, now()
