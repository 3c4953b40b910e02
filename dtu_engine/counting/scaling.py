"""Counts from abundances, as in Soneson, Love and Robinson (2015) and Love, Soneson and Patro (2018)."""

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError
from dtu_engine.inputs import Scaling

LABELS: dict[Scaling, str] = {
    "scaled-tpm": "scaled TPM",
    "dtu-scaled-tpm": "scaled TPM, times the median isoform length of the gene",
    "length-scaled-tpm": "scaled TPM, times the mean length of the transcript",
    "none": "estimated reads, not scaled",
}


def scale(arrays: dict[str, np.ndarray], genes: pd.Series, scaling: Scaling) -> None:
    """Turn `abundance` into `values` that add up to each sample's reads, and bring `variance` to that scale.

    Transcripts without a gene take part, as they are part of the library. The arrays are changed in place.
    """
    values, reads = arrays.pop("abundance"), arrays["reads"]
    weights = np.ones(len(values))
    if scaling != "scaled-tpm":
        if "length" not in arrays:
            raise InputError(f"The scaling '{scaling}' needs transcript lengths. Add their table, or use 'scaled-tpm'.")
        weights = arrays["length"].mean(axis=1)
    if scaling == "dtu-scaled-tpm":
        medians = pd.Series(weights).groupby(pd.factorize(genes)[0]).transform("median")
        weights = np.where(genes == "", weights, medians)
    for sample in range(values.shape[1]):
        library = reads[:, sample].sum()
        values[:, sample] *= weights * library / (values[:, sample] @ weights or 1)
        if "variance" in arrays:
            length = arrays["length"][:, sample]
            per_read = np.divide(weights, length, out=np.zeros(len(length)), where=length > 0)
            arrays["variance"][:, sample] *= (per_read * library / (reads[:, sample] @ per_read or 1)) ** 2
    arrays["values"] = values
