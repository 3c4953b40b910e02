"""Output that appears whole or not at all.

Files are written in a hidden folder beside their place. When all are on the disk, the earlier run's files leave and
only then do the new ones arrive, by renaming. So no reader ever finds a cut file, or the files of two runs.

    with whole_folder(out, RUN) as staged:
        write_tsv(table, staged / "table.tsv")

Whatever is written there is noted in a hidden list, by which the next run tells these files from the user's.
"""

import errno
import fcntl
import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from dtu_engine.errors import InputError, listing

_STAGING = ".dtu-partial-"
_LISTS = ".dtu-*.json"
_HEAD_BYTES = 4096
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Output:
    """What one command writes into a folder."""

    command: str
    main: str
    """The file that readers look for. It leaves first and arrives last."""
    marks: Mapping[str, bytes | None] = field(default_factory=dict)
    """To know an earlier run that has no list: patterns of its files, with bytes from near their start.

    The first must match for the others to count. A file with None has no such bytes, and so may be the user's.
    """

    @property
    def list_name(self) -> str:
        return _LISTS.replace("*", self.command)


@contextmanager
def whole_folder(folder: Path, output: Output, inputs: Collection[Path] = ()) -> Iterator[Path]:
    """An empty folder, whose content replaces the earlier run's files in `folder` if the block ends well.

    Files and folders among `inputs` stay, even if an earlier run wrote them.
    """
    if not _unlisted_run(folder, output):
        _refuse_others(folder, [folder / output.main], _listed(folder / output.list_name))
    with _explained(folder), _staging(folder) as staged:
        yield staged
        (staged / output.list_name).unlink(missing_ok=True)
        names = [path.relative_to(staged) for path in sorted(staged.rglob("*")) if path.is_file()]
        names.sort(key=lambda name: name == Path(output.main))
        places = [folder / name for name in names]
        with _locked(folder):
            earlier = _earlier(folder, output, places)
            _refuse_others(folder, places, earlier)
            kept = [path.resolve() for path in inputs]
            leaving = [path for path in earlier if not any(map(path.resolve().is_relative_to, kept))]
            staying = [path for path in set(earlier) - set(leaving) if path.exists()]
            # Until the swap is over the list names both runs, so that a kill within it strands no file.
            _write_list(folder, output, staged, [*earlier, *places])
            leaving.sort(key=lambda path: path != folder / output.main)
            _swap({staged / name: folder / name for name in names}, leaving, folder)
            _write_list(folder, output, staged, [*staying, *places])
            for parent in sorted({path.parent for path in leaving} - {folder}, reverse=True):
                with suppress(OSError):  # It still holds files.
                    parent.rmdir()


class WholeFiles:
    """Files whose names the user chose. See `whole_files`."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self.moves: dict[Path, Path] = {}
        self.outdated: list[Path] = []
        """Files that belong with the earlier ones, and leave with them."""

    def staged(self, target: Path) -> Path:
        """Where to write what is meant for `target`. The name is the same."""
        if target.exists() and not target.is_file():  # A pipe or device, such as /dev/stdout.
            return target
        place = target.resolve()
        path = self._stack.enter_context(_staging(place.parent)) / target.name
        self.moves[path] = place
        return path


@contextmanager
def whole_files(main: Path) -> Iterator[WholeFiles]:
    """Files that replace their namesakes together if the block ends well. `main` leaves first and arrives last."""
    with _explained(main), ExitStack() as stack:
        files = WholeFiles(stack)
        yield files
        moves = dict(sorted(files.moves.items(), key=lambda move: move[1] == main.resolve()))
        _swap(moves, [*reversed(moves.values()), *files.outdated])


def lacks_room(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, comes from a full disk, a quota or a limit on file size."""
    while error is not None:
        if isinstance(error, sqlite3.OperationalError):
            return error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
        # Arrow and HDF5 give the system's words without its number.
        if any(getattr(error, "errno", None) == code or os.strerror(code) in str(error) for code in _NO_ROOM):
            return True
        error = error.__cause__ or error.__context__
    return False


@contextmanager
def _explained(place: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not lacks_room(error):
            raise
        raise InputError(
            f"There is no room to write {_published(place)}, and nothing there was changed. Free some space on that "
            f"disk and in {tempfile.gettempdir()}, or choose another place."
        ) from error


def _published(place: Path) -> Path:
    """A place within a staging folder, as the user will know it."""
    return Path(*(part for part in place.parts if not part.startswith(_STAGING)))


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A hidden folder within `folder`. Its lock tells it from those that killed runs left, which are removed."""
    made = [place for place in (folder, *folder.parents) if not place.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with ExitStack() as stack:
            with _locked(folder):
                for other in folder.glob(f"{_STAGING}*"):
                    with suppress(OSError), _locked(other, wait=False) as abandoned:
                        if abandoned:
                            shutil.rmtree(other)
                staged = Path(tempfile.mkdtemp(prefix=_STAGING, dir=folder))
                stack.enter_context(_locked(staged))
                stack.callback(shutil.rmtree, staged, ignore_errors=True)
            # The locked folder itself is not handed out: a writer within it would wait for that lock for ever.
            (inner := staged / _STAGING).mkdir()
            yield inner
    finally:
        for place in made:
            with suppress(OSError):  # It holds the output.
                place.rmdir()


@contextmanager
def _locked(folder: Path, wait: bool = True) -> Iterator[bool]:
    """False if another process holds the lock, or if the file system has no locks, as on some clusters."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = True
        except OSError:
            held = False
        yield held
    finally:
        os.close(handle)


def _swap(moves: Mapping[Path, Path], leaving: list[Path], home: Path | None = None) -> None:
    """Take `leaving` away, then move each source to its place. A failure puts everything back.

    What leaves waits in a hidden folder in `home`, or else beside it, where the next run would clear it up.
    """
    for source in moves:
        with source.open("rb") as file:  # A network disk may report only now that it is full.
            os.fsync(file.fileno())
    done: list[tuple[Path, Path]] = []
    with ExitStack() as stack:
        bins: dict[Path, Path] = {}
        steps = []
        for number, path in enumerate(filter(Path.is_file, dict.fromkeys(leaving))):
            if (parent := home or path.parent) not in bins:
                bins[parent] = Path(tempfile.mkdtemp(prefix=_STAGING, dir=parent))
                stack.enter_context(_locked(bins[parent]))
                stack.callback(shutil.rmtree, bins[parent], ignore_errors=True)
            steps.append((path, bins[parent] / str(number)))
        try:
            for source, place in [*steps, *moves.items()]:
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(source, place)
                done.append((source, place))
        except BaseException:
            for source, place in reversed(done):
                shutil.move(place, source)
            raise


def _write_list(folder: Path, output: Output, staged: Path, files: list[Path]) -> None:
    names = sorted({path.relative_to(folder).as_posix() for path in files})
    (staged / output.list_name).write_text(json.dumps(names, indent=0) + "\n", "utf-8")
    (staged / output.list_name).replace(folder / output.list_name)


def _listed(file: Path) -> list[Path]:
    """The files that a list names. One that leads out of its folder was not written by us."""
    try:
        names = [Path(name) for name in json.loads(file.read_bytes())]
    except (OSError, ValueError, TypeError):
        return []
    return [file.parent / name for name in names if not name.is_absolute() and ".." not in name.parts]


def _unlisted_run(folder: Path, output: Output) -> list[Path]:
    """The files of a run that 0.1.0 wrote, or that were copied without their list."""
    if (folder / output.list_name).exists():
        return []
    found = [
        [path for path in folder.glob(pattern) if path.is_file() and mark in _head(path)]
        for pattern, mark in output.marks.items()
        if mark is not None
    ]
    return [path for paths in found for path in paths] if found and found[0] else []


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _earlier(folder: Path, output: Output, places: list[Path]) -> list[Path]:
    if unlisted := _unlisted_run(folder, output):
        return unlisted + places
    # One command's output may hold another's, as that of `dtu run` holds reliability/.
    inner = [place for place in places if place.match(_LISTS)]
    return [*inner, *(path for file in (folder / output.list_name, *inner) for path in _listed(file))]


def _refuse_others(folder: Path, places: list[Path], earlier: list[Path]) -> None:
    known = set(earlier)
    taken = [
        place.relative_to(folder).as_posix()
        for place in places
        if place.is_dir() or (place not in known and place.exists() and place.stat().st_size)
    ]
    if taken:
        raise InputError(
            f"{folder} holds {listing(taken)}, which this command did not write and would replace. "
            "Choose another folder, or move what is in the way."
        )
