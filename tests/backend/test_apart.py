import time

import pytest

from backend.jobs.apart import Limits, read_apart, run_apart
from dtu_engine.errors import InputError


def test_reading_stops_at_its_limits_and_the_next_call_is_answered():
    with pytest.raises(InputError, match=r"passed the limit of 0\.001 GB of memory"):
        read_apart(Limits(gigabytes=0.001), time.sleep, 60)
    with pytest.raises(InputError, match=r"passed the limit of 0\.1 seconds"):
        read_apart(Limits(seconds=0.1), time.sleep, 60)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        run_apart(divmod, 1, 0)
    assert run_apart(divmod, 7, 2) == (3, 1)
