from dataclasses import dataclass

import numpy as np
import pandas as pd
from cachetools import LRUCache

from dtu_engine.compute import cache


@dataclass
class Tables:
    tables: dict


def test_every_cache_shares_one_budget_and_objects_count_with_what_they_hold(monkeypatch):
    monkeypatch.setattr(cache, "_entries", LRUCache(3 * 2**20, getsizeof=cache._entries.getsizeof))
    made = []

    @cache.remembered
    def load(name):
        made.append(name)
        return Tables({name: [pd.DataFrame({"x": np.zeros(2**17)})]})

    assert load("a") is load("a")
    for key in "bc":
        cache.cached(key, lambda: np.zeros(2**17))
    load("a")
    assert made == ["a", "a"]
