"""Testing gene sets against one result, or against each result of a comparison."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dtu_engine.comparison.lineup import Lineup
from dtu_engine.comparison.members import EASE
from dtu_engine.enrichment.fisher import call_chances, upper_tails
from dtu_engine.enrichment.options import Enriching
from dtu_engine.enrichment.sets import GeneSets
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.reliability.agreement import top_size, usual_top
from dtu_engine.stats.multiple_testing import benjamini_hochberg

_LEADERS = 10


@dataclass(frozen=True, eq=False)
class Enrichment:
    sets: pd.DataFrame
    """Indexed by the row of the gene sets, best first: `set_id`, `description`, `collection`, `size` (tested genes),
    `hits`, `expected`, `fold`, `p_value` and `q_value`."""
    picked: int
    background: int
    notes: list[Note]
    hit_sets: np.ndarray
    hit_genes: np.ndarray
    """For each membership of a picked gene, its set's row and its own row in the lineup; by set, then by rank."""
    genes: pd.DataFrame
    """Those of the lineup."""

    def genes_in(self, row: int) -> np.ndarray:
        """The picked genes of one set, best first."""
        return self.hit_genes[slice(*self._bounds[row : row + 2])]

    def table(self, most: int | None = None) -> pd.DataFrame:
        """The first sets, with their picked genes by name."""
        sets, labels = self.sets[:most], _labels(self.genes, "gene_name", "gene_id").to_numpy(object)
        return sets.assign(genes=[", ".join(labels[self.genes_in(row)]) for row in sets.index])

    @cached_property
    def _bounds(self) -> np.ndarray:
        return np.searchsorted(self.hit_sets, np.arange(self.sets.index.to_numpy().max(initial=0) + 2))


def pick_genes(lineup: Lineup, threshold: float, top: int | None) -> dict[str, pd.Index]:
    """The rows of each result's called genes or, with `top`, of equally many of its best; fewer of a short one."""
    rankings = lineup.rankings()
    if top is None:
        return {member.name: member.genes.index[member.genes["q_value"] <= threshold] for member in lineup.members}
    size = usual_top(rankings, top)
    return {name: ranking[: min(size, top_size(len(ranking), top))] for name, ranking in rankings.items()}


def enrich(lineup: Lineup, picks: dict[str, pd.Index], sets: GeneSets, options: Enriching) -> dict[str, Enrichment]:
    """For each result, test whether each set holds more of its picked genes than of its other tested genes."""
    collections = sets.sets["collection"]
    if options.collection and not (collections == options.collection).any():
        raise InputError(f"There is no collection '{options.collection}'. Choose from {listing(collections.unique())}.")
    memberships = sets.among(lineup.genes)
    if not len(memberships[0]):
        raise InputError(
            f"No gene of these sets is in the results. The sets name {listing(_examples(sets.genes, 'symbol', 'id'))}, "
            f"the results {listing(_examples(lineup.genes, 'gene_name', 'gene_id'))}. Use sets for this organism; "
            "symbols match only if the analysis had an annotation or gene map that gives them."
        )
    return {
        member.name: _enrich_one(lineup, lineup.tested(member), picks[member.name], sets, memberships, options)
        for member in lineup.members
    }


def _labels(genes: pd.DataFrame, preferred: str, otherwise: str) -> pd.Series:
    return genes[preferred].mask(genes[preferred] == "", genes[otherwise])


def _examples(genes: pd.DataFrame, preferred: str, otherwise: str) -> pd.Series:
    return _labels(genes.head(2), preferred, otherwise)


def _enrich_one(
    lineup: Lineup,
    tested: pd.DataFrame,
    picks: pd.Index,
    sets: GeneSets,
    memberships: tuple[np.ndarray, np.ndarray],
    options: Enriching,
) -> Enrichment:
    place = tested.index.get_indexer(lineup.genes.index)[memberships[1]]
    of_set, place, count = memberships[0][place >= 0], place[place >= 0], len(sets.sets)
    picked, ease = tested.index.isin(picks), tested[EASE].to_numpy()
    hit = picked[place]
    sizes, hits = np.bincount(of_set, minlength=count), np.bincount(of_set[hit], minlength=count)
    corrected = options.correction and bool(np.isfinite(ease).any())
    chances = call_chances(picked, ease) if corrected else np.full(len(picked), picked.sum() / max(len(picked), 1))
    table = sets.sets.assign(size=sizes, hits=hits, expected=np.bincount(of_set, chances[place], count))
    table = table[table["collection"] == options.collection] if options.collection else table
    offered, table = len(table), table[table["size"].between(options.min_size, options.max_size)]
    expected = table["expected"].to_numpy() if corrected else None
    p = upper_tails(table["hits"].to_numpy(), table["size"].to_numpy(), int(picked.sum()), len(picked), expected)
    fold = table["hits"] / table["expected"].where(table["expected"] > 0)
    table = table.assign(fold=fold, p_value=p, q_value=benjamini_hochberg(p)).sort_values("p_value", kind="stable")
    in_sets = np.count_nonzero(np.bincount(place))
    text = (
        f"{in_sets:,} of the {len(picked):,} tested genes are in a set. {len(table):,} of {offered:,} sets hold "
        f"{options.min_size:,} to {options.max_size:,} tested genes and were tested."
    )
    notes = [Note(text=text, level="info" if len(table) else "warning")]
    if options.correction and tested["mean_count"].isna().all():
        lack = "the correction uses only their numbers of events" if corrected else "nothing is corrected"
        text = f"This result does not say how many reads its genes have, so {lack}. Add an analysis of the same data."
        notes.append(Note(text=text, level="warning"))
    order = np.lexsort([place[hit], of_set[hit]])
    hit_genes = tested.index.to_numpy()[place[hit][order]]
    return Enrichment(table, int(picked.sum()), len(picked), notes, of_set[hit][order], hit_genes, lineup.genes)


def all_sets(found: dict[str, Enrichment]) -> pd.DataFrame:
    """Every result's table, told apart by `result`."""
    tables = {name: each.table() for name, each in found.items()}
    return pd.concat(tables, names=["result", "row"]).reset_index("result").reset_index(drop=True)


def leading_sets(found: dict[str, Enrichment], most: int = 40) -> pd.DataFrame:
    """The sets among any result's first ten, as in Figure 4 of Mehmood et al. (2020), with each result's row for them.

    With many results fewer are taken from each, so that there are no more than `most` sets.
    """
    leaders = [each.sets.index[each.sets["hits"] > 0] for each in found.values()]
    for depth in range(_LEADERS, 0, -1):
        if len(rows := {row for own in leaders for row in own[:depth]}) <= most:
            break
    tables = {name: each.sets[each.sets.index.isin(rows)] for name, each in found.items()}
    return pd.concat(tables, names=["result", "row"]).reset_index()
