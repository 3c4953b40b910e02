"""GeneSets: named groups of genes, as read from files and before they meet any result."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from dtu_engine.comparison.names import find_genes
from dtu_engine.errors import Note
from dtu_engine.io.storage import load_parts, save_parts

SET_COLUMNS = ["set_id", "description", "collection"]
GENE_COLUMNS = ["id", "symbol", "synonyms"]


@dataclass(frozen=True, eq=False)
class GeneSets:
    sets: pd.DataFrame
    """`SET_COLUMNS`. The collection is a GMT file's name or a branch of GO."""
    genes: pd.DataFrame
    """`GENE_COLUMNS`, with bars between the synonyms. A GMT file gives only `id`, which may well be a symbol."""
    pairs: np.ndarray
    """Memberships by 2: a row of `sets` and a row of `genes`."""
    notes: list[Note]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        starts = np.cumsum([(0, 0), *((len(part.sets), len(part.genes)) for part in parts)], axis=0)
        return cls(
            pd.concat([part.sets for part in parts], ignore_index=True),
            pd.concat([part.genes for part in parts], ignore_index=True),
            np.concatenate([part.pairs + start for part, start in zip(parts, starts, strict=False)]).astype(np.int32),
            [note for part in parts for note in part.notes],
        )

    def among(self, genes: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The distinct memberships of these genes (`gene_id`, `gene_name`): rows of `sets`, sorted, and of `genes`."""
        rows = find_genes(self.genes["id"], genes)
        rows = np.where(rows < 0, find_genes(self.genes["symbol"], genes), rows)
        # Yeast and plant locus IDs stand among the synonyms. Old symbols do too, and those often name another gene.
        synonyms = self.genes["synonyms"][(rows < 0) & (self.genes["synonyms"] != "")].str.split("|").explode()
        found = find_genes(synonyms, genes.assign(gene_name=""))
        free = (found >= 0) & ~np.isin(found, rows)
        rows[synonyms.index[free][::-1]] = found[free][::-1]
        gene = rows[self.pairs[:, 1]]
        return distinct_pairs(self.pairs[gene >= 0, 0], gene[gene >= 0])

    def save(self, folder: Path) -> None:
        notes = [note.model_dump() for note in self.notes]
        save_parts(folder, {"sets": self.sets, "genes": self.genes, "pairs": self.pairs, "notes": notes})

    @classmethod
    def load(cls, folder: Path) -> Self:
        parts = load_parts(folder)
        return cls(parts["sets"], parts["genes"], parts["pairs"], [Note(**note) for note in parts["notes"]])


def distinct_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of row numbers once, sorted."""
    keys = np.sort(first.astype(np.int64) << 32 | second)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)
