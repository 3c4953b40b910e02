"""Lineup: several results on one list of genes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dtu_engine.comparison.members import EASE, Member, named_apart
from dtu_engine.comparison.names import find_genes
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.readers.gene_map import looks_like_transcripts


@dataclass(frozen=True, eq=False)
class Lineup:
    genes: pd.DataFrame
    """`gene_id` and `gene_name` of every gene that any result has."""
    members: list[Member]
    """Their tables are indexed by the row in `genes`, and still have the result's own IDs."""
    notes: list[Note]

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.members]

    def matrix(self, column: str) -> pd.DataFrame:
        """Genes by results; missing where a result lacks the gene."""
        return pd.DataFrame({member.name: member.genes[column] for member in self.members}, self.genes.index)

    def rankings(self) -> dict[str, pd.Index]:
        """The rows of each result's tested genes, best first."""
        return {member.name: member.genes.index[member.genes["rank"].notna()] for member in self.members}

    def tested(self, member: Member) -> pd.DataFrame:
        """A result's tested genes, best first. Where it does not say how deep or complex they are, another does."""
        genes = member.genes[member.genes["rank"].notna()]
        for column in EASE:
            donors = (other.genes[column] for other in (member, *self.members) if other.genes[column].notna().any())
            genes = genes.assign(**{column: next(donors, genes[column]).reindex(genes.index)})
        return genes


def line_up(members: list[Member], strict: bool = True) -> Lineup:
    """Match the results' genes by ID, or by symbol where the IDs are of different kinds.

    With `strict`, a result that shares no gene with the others is refused.
    """
    members = named_apart(members)
    genes = pd.DataFrame({"gene_id": [], "gene_name": []}, dtype="str")
    placed = {}
    # Results with both IDs and symbols go first, since they can join one that has IDs to one that has symbols.
    for member in sorted(members, key=lambda each: -np.count_nonzero(each.genes["gene_name"] != "")):
        rows = _rows(member.genes, genes)
        new = rows < 0
        rows[new] = len(genes) + np.arange(new.sum())
        genes = pd.concat([genes, member.genes.loc[new, ["gene_id", "gene_name"]]], ignore_index=True)
        table = member.genes.set_axis(rows)
        placed[member.name] = table = table[~table.index.duplicated()]
        genes["gene_name"] = genes["gene_name"].mask(genes["gene_name"] == "", table["gene_name"]).fillna("")
    lined_up = [Member(member.name, placed[member.name], member.cost) for member in members]
    return Lineup(genes, lined_up, _notes(lined_up, len(genes), strict))


def _rows(own: pd.DataFrame, genes: pd.DataFrame) -> np.ndarray:
    by_id = find_genes(own["gene_id"], genes)
    if 2 * np.count_nonzero(by_id >= 0) >= min(len(own), len(genes)):
        return by_id
    return np.where(by_id < 0, find_genes(own["gene_name"], genes), by_id)


def _notes(members: list[Member], size: int, strict: bool) -> list[Note]:
    holders = np.zeros(size, int)
    for member in members:
        holders[member.genes.index] += 1
    notes, strangers = [], []
    for member in members:
        shared = int((holders[member.genes.index] > 1).sum())
        others = int((holders > 0).sum()) - len(member.genes) + shared
        if len(members) > 1 and 2 * shared < max(min(len(member.genes), others), 1):
            text = (
                f"'{member.name}' shares {shared:,} of its {len(member.genes):,} genes with the other results. It "
                f"names {listing(member.genes['gene_id'].head(2)) or 'none'}; use gene tables from one annotation."
            )
            if not shared:
                strangers.append((member, text))
            notes.append(Note(text=text, level="warning"))
        tested = member.genes[member.genes["rank"].notna()]
        if tested["q_value"].isna().all():
            lack = "has only scores, so it ranks genes but calls none" if len(tested) else "tested no gene"
            notes.append(Note(text=f"'{member.name}' {lack}."))
    if strict and strangers:
        # Of two results, each is a stranger to the other. One of ours surely has genes, and other files come last.
        member, text = max(reversed(strangers), key=lambda each: each[0].genes["mean_count"].isna().all())
        if looks_like_transcripts(member.genes["gene_id"]):
            text += " Those are transcripts: give a table with one row for each gene."
        raise InputError(text)
    return notes
