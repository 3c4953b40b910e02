"""Refusals that services raise. Each is an `InputError`, so one handler shows any of them to the user."""

import errno
import sqlite3

from dtu_engine.errors import InputError


class Refusal(InputError):
    status = 400
    code = "bad_request"


class Unauthorized(Refusal):
    status = 401
    code = "unauthorized"


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    """Also for what exists but is not the caller's to see."""

    status = 404
    code = "not_found"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class Outdated(Conflict):
    """What the caller was shown has been changed elsewhere since. A page is then drawn again."""


class WrongVersion(Refusal):
    status = 412
    code = "unsupported_version"


class TooLarge(Refusal):
    """Past a size limit, or more than the disk has room for."""

    status = 413
    code = "too_large"


class WrongMediaType(Refusal):
    status = 415
    code = "unsupported_media_type"


class TooManyAttempts(Refusal):
    status = 429
    code = "too_many_attempts"


DISK_FULL = "The server's disk is full. Delete data that is no longer needed, then try again."
OUT_OF_MEMORY = "The server ran out of memory. Try again when fewer jobs are running, or ask for more memory."


def is_disk_full(error: BaseException | None) -> bool:
    """Whether an error, or the one behind it, comes from a lack of space."""
    if error is None:
        return False
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or is_disk_full(error.__cause__)
    )
