"""Gene sets from GMT files, or from the Gene Ontology's OBO and GAF files.

None of the three is a table with a header, so they are read line by line, as their specifications describe them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from dtu_engine.enrichment.sets import GENE_COLUMNS, SET_COLUMNS, GeneSets, distinct_pairs
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.io.files import decode_saved, plain_name, read_bytes, read_head

MAX_BYTES = 10**9
MAX_MEMBERSHIPS = 50_000_000

_ANNOTATION = re.compile(rb"^(?:[^\t\n]*\t){4}[A-Z]+:\d+\t[^\t\n]*\t[A-Z]{2,3}\t", re.MULTILINE)
_WEIGHT = re.compile(r",[\d.]+$")


def read_gene_sets(paths: Sequence[Path]) -> GeneSets:
    """Any number of GMT files, and one OBO file with any number of GAF files; gzipped or not."""
    formats = {path: set_format(path) for path in paths}
    gmt, obo, gaf = ([path for path in formats if formats[path] == kind] for kind in ("gmt", "obo", "gaf"))
    parts = [_read_gmt(path) for path in gmt]
    if obo or gaf:
        if len(obo) != 1 or not gaf:
            raise InputError(
                f"GO needs one ontology (go-basic.obo) together with your organism's annotations (a GAF file), but got "
                f"{listing(path.name for path in obo + gaf)}. Give both files."
            )
        parts.append(_propagated(_read_obo(obo[0]), gaf))
    if not parts:
        raise InputError("There are no gene sets. Give a GMT file, or GO's OBO and GAF files.")
    return GeneSets.joined(parts)


def set_format(path: Path) -> Literal["gmt", "obo", "gaf"]:
    """By the content, or else by the ending of the name."""
    head, suffix = read_head(path), Path(plain_name(path)).suffix.lower()
    if suffix == ".obo" or re.search(rb"^(format-version:|\[Term\])", head, re.MULTILINE):
        return "obo"
    return "gaf" if suffix == ".gaf" or b"!gaf-version" in head or _ANNOTATION.search(head) else "gmt"


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    text = decode_saved(read_bytes(path, MAX_BYTES, of_lines=True))[0]
    if "\0" in text[:1000]:
        raise InputError(f"{path} is no text file. Save it as UTF-8 text with tabs.")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def _check_size(memberships: int, path: Path) -> None:
    if memberships > MAX_MEMBERSHIPS:
        raise InputError(f"{path} puts genes in sets more than the limit of 50 million times. Give one organism's.")


def _read_gmt(path: Path) -> GeneSets:
    """A line is a set's name, a description and its genes, with tabs between them."""
    sets, sizes, names, skipped = [], [], [], []
    for number, line in _lines(path):
        if line.startswith("#"):
            continue
        cells = [cell.strip(' "') for cell in line.split("\t")]
        genes = [_WEIGHT.sub("", cell) if "," in cell else cell for cell in cells[2:] if cell]
        if not (cells[0] and genes):
            skipped.append(number)
            continue
        plain = not re.match(r"https?:|n/?a$", cells[1], re.IGNORECASE)
        sets.append((cells[0], cells[1] if plain else "", Path(plain_name(path)).stem))
        sizes.append(len(genes))
        names += genes
        _check_size(len(names), path)
    if 2 * len({name for name, _, _ in sets}) < len(sets):
        raise InputError(
            f"{path} starts many lines with the same name, as a GPAD file or a table with a row for each gene does. "
            "Give a GMT file, with one line for each set, or GO's OBO and GAF files."
        )
    if len(sets) < max(len(skipped), 1):
        raise InputError(
            f"{path}{f', line {skipped[0]}' if skipped else ''}: this is no GMT, OBO or GAF file. A line of a GMT file "
            "holds a set's name, a description and its genes, separated by tabs."
        )
    codes, ids = pd.factorize(pd.Series(names, dtype="str"))
    text = f"{path.name}: {len(skipped):,} lines without a name or genes were left out, such as line"
    return GeneSets(
        pd.DataFrame(sets, columns=SET_COLUMNS, dtype="str"),
        pd.DataFrame({"id": ids, "symbol": "", "synonyms": ""}, dtype="str"),
        np.column_stack([np.repeat(np.arange(len(sets)), sizes), codes]),
        [Note(text=f"{text} {skipped[0]}.")] if skipped else [],
    )


@dataclass
class _Ontology:
    path: Path
    terms: list[tuple[str, str, str]] = field(default_factory=list)
    """`SET_COLUMNS` of the terms in use."""
    rows: dict[str, int] = field(default_factory=dict)
    """By ID, which may also be a merged or replaced term's."""
    parents: list[list[str]] = field(default_factory=list)

    def lineage(self, row: int) -> list[int]:
        """A term and all above it."""
        seen, pending = {row}, [row]
        while pending:
            above = {self.rows[parent] for parent in self.parents[pending.pop()] if parent in self.rows} - seen
            seen |= above
            pending += above
        return list(seen)


def _stanzas(path: Path) -> Iterator[dict[str, list[str]]]:
    """The values of each [Term] by tag."""
    tags: dict[str, list[str]] | None = None
    for _, line in _lines(path):
        if line.startswith("["):
            if tags:
                yield tags
            tags = {} if line.strip() == "[Term]" else None
        elif tags is not None:
            tag, _, value = line.partition(":")
            tags.setdefault(tag.strip(), []).append(value.strip())
    if tags:
        yield tags


def _read_obo(path: Path) -> _Ontology:
    """Only `is_a` and `part_of` pass a gene upwards: what regulates a process takes no part in it."""
    ontology = _Ontology(path)
    renamed: dict[str, str] = {}
    for tags in _stanzas(path):
        own, parents, others, successors, branch = (
            [value.split()[0] for value in tags.get(tag, ()) if value]
            for tag in ("id", "is_a", "alt_id", "replaced_by", "namespace")
        )
        if not own:
            continue
        if tags.get("is_obsolete", [""])[0].startswith("true"):
            renamed |= dict.fromkeys(own + others, successors[0]) if successors else {}
            continue
        relations = (value.split() for value in tags.get("relationship", ()))
        name = re.sub(r"\\(.)", r"\1", re.sub(r"\s+!.*", "", tags.get("name", [""])[0]))
        ontology.rows[own[0]] = len(ontology.terms)
        ontology.terms.append((own[0], name, branch[0] if branch else Path(plain_name(path)).stem))
        ontology.parents.append(parents + [words[1] for words in relations if words[1:] and words[0] == "part_of"])
        renamed |= dict.fromkeys(others, own[0])
    if not ontology.terms:
        raise InputError(f"{path} has no [Term] with an id. Give the ontology in OBO format, such as go-basic.obo.")
    ontology.rows = {old: ontology.rows[new] for old, new in renamed.items() if new in ontology.rows} | ontology.rows
    return ontology


def _annotations(path: Path) -> Iterator[list[str]]:
    for number, line in _lines(path):
        if not line.startswith("!"):
            cells = line.split("\t", 11)
            if len(cells) < 12:
                raise InputError(
                    f"{path}, line {number}: {len(cells)} columns, where a GAF file has 15 or 17 with tabs between "
                    "them. Check that the file is complete and is no GPAD file."
                )
            yield cells


def _propagated(ontology: _Ontology, paths: list[Path]) -> GeneSets:
    """Each gene belongs to the terms that it is annotated with, and to all above them."""
    numbers: dict[tuple[str, ...], int] = {}
    direct, unknown, negated = [], [], 0
    for path in paths:
        for cells in _annotations(path):
            if "NOT" in cells[3].upper().split("|"):
                negated += 1
            elif (term := ontology.rows.get(cells[4])) is None:
                unknown.append(cells[4])
            else:
                direct.append((term, numbers.setdefault((cells[1], cells[2], cells[10]), len(numbers))))
    if not direct:
        raise InputError(
            f"{paths[0]} annotates no gene with a term of {ontology.path.name}. Give files that go together."
        )
    terms, genes = distinct_pairs(*np.array(direct).T)
    used, starts = np.unique(terms, return_index=True)
    above, members, total = [], [], 0
    for term, own in zip(used.tolist(), np.split(genes, starts[1:]), strict=True):
        lineage = ontology.lineage(term)
        _check_size(total := total + len(lineage) * len(own), paths[0])
        above.append(np.repeat(lineage, len(own)))
        members.append(np.tile(own, len(lineage)))
    terms, genes = distinct_pairs(np.concatenate(above), np.concatenate(members))
    used, rows = np.unique(terms, return_inverse=True)
    notes = [Note(text=f"{negated:,} annotations that say NOT were left out.")] if negated else []
    if unknown:
        text = f"{len(unknown):,} annotations name terms that {ontology.path.name} lacks or calls obsolete, such as"
        level: Literal["info", "warning"] = "warning" if len(unknown) > len(direct) / 10 else "info"
        notes.append(Note(text=f"{text} '{unknown[0]}', and were left out.", level=level))
    return GeneSets(
        pd.DataFrame([ontology.terms[term] for term in used], columns=SET_COLUMNS, dtype="str"),
        pd.DataFrame(list(numbers), columns=GENE_COLUMNS, dtype="str"),
        np.column_stack([rows, genes]),
        notes,
    )
