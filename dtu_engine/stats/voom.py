"""Linear models of log counts, with precision weights from the mean-variance trend.

Law, Chen, Shi and Smyth (2014), Genome Biology 15:R29. `libraries` are per sample, or rows by samples.
"""

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.stats.blocks import in_blocks
from dtu_engine.stats.glm import informative_counts, of_rows
from dtu_engine.stats.linear import LinearFit, Model
from dtu_engine.stats.smoothing import lowess


def voom(
    counts: np.ndarray, libraries: np.ndarray, models: list[tuple[Model, int]], runtime: Runtime, *, skip_zeros: bool
) -> list[LinearFit]:
    """Fit log2 counts per library read under each coding of one design; each comes with its number of tested columns.

    With `skip_zeros`, zeros that are fitted exactly do not count towards variances and degrees of freedom.
    """
    model, log_libraries = models[0][0], np.log2(libraries + 1)
    logs = np.empty(counts.shape)

    def unweighted(rows: slice) -> list[np.ndarray]:
        logs[rows] = np.log2(counts[rows] + 0.5) - of_rows(log_libraries, rows)
        informative = np.ones(logs[rows].shape, bool)
        if skip_zeros:
            informative = informative_counts(model, counts[rows], of_rows(libraries, rows))[0]
        fit = model.least_squares(logs[rows], informative)
        level = np.sum(logs[rows] * informative, axis=1) / np.maximum(informative.sum(axis=1), 1)
        level += of_rows(log_libraries, rows).mean(axis=-1)
        return [informative, fit.squares, fit.df * counts[rows].any(axis=1), level]

    informative, squares, df, level = in_blocks(unweighted, len(counts), model.block_size, runtime.stage(0, 0.5, ""))
    used = df > 0
    trend = np.zeros(1), np.ones(1)
    if used.sum() > 1:
        trend = lowess(level[used], (squares[used] / df[used]) ** 0.25, 0.5, df[used])

    def weighted(rows: slice) -> list[np.ndarray]:
        # The floor keeps weights finite where the rows have no variance at all.
        root_sd = np.interp(model.project(logs[rows]) + of_rows(log_libraries, rows), *trend).clip(1e-3)
        weights = (1 / (root_sd * root_sd)) ** 2
        noise = model.least_squares(logs[rows], weights * informative[rows])
        fits = [coding.least_squares(logs[rows], weights, tested) for coding, tested in models]
        return [noise.squares, noise.df, *(part for fit in fits for part in (fit.coefficients, fit.information))]

    squares, df, *parts = in_blocks(weighted, len(counts), model.block_size, runtime.stage(0.5, 1, ""))
    return [
        LinearFit(beta, squares, df, information) for beta, information in zip(parts[::2], parts[1::2], strict=True)
    ]
