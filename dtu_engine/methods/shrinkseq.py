"""ShrinkSeq (van de Wiel et al. 2013): a zero-inflated negative binomial whose priors are all fitted to the genes.

The two coefficients are integrated out by Laplace's approximation at each node of a grid of dispersions and shares of
extra zeros. The log dispersion has a normal prior. That of the log fold change is a point mass at zero and a mixture
of centred normals. The "p-value" is the posterior probability that the change is zero or of the opposite sign, and the
statistic is the posterior mean of the log2 fold change.
"""

import numpy as np
from scipy import special

from dtu_engine.methods._pairs import bayesian_fdr
from dtu_engine.methods._two_groups import POSTERIOR, Evidence, TwoGroups, by_contrast
from dtu_engine.stats.blocks import in_blocks

LOG_DISPERSIONS = np.linspace(-7.5, 2, 14)
EXTRA_ZEROS = np.array([0, 0.1, 0.4])
CHANGE_SDS = np.array([0, 0.25, 0.5, 1, 2, 4])
"""Of the natural log of the fold change. Any narrower part could not be told from the point mass."""
_ROUNDS = 40
_NULL_GENES = 10
"""Unchanged genes that the fit of the prior counts in, so that doubt goes to the null (Stephens 2017)."""
_PRIOR_READS = 0.5
"""In each group, so that a silent one has a mode."""


@by_contrast
def test(pair: TwoGroups) -> Evidence:
    log_weight, change, variance = in_blocks(
        lambda rows: _at_nodes(pair, pair.values[rows]), len(pair.values), 512, pair.runtime
    )
    # The axes are genes, dispersions, shares of extra zeros, and parts of the fold change's prior.
    change, variance = change[..., None], variance[..., None]
    spread = variance + (CHANGE_SDS**2).astype(np.float32)
    logs = log_weight[..., None] - (change**2 / spread + np.log(spread)) / 2
    likelihood = np.exp(np.maximum(logs - logs.max(axis=(1, 2, 3), keepdims=True), -40))
    posterior = likelihood * _fit_prior(likelihood)
    posterior /= posterior.sum(axis=(1, 2, 3), keepdims=True)
    kept = (1 - variance / spread)[..., 1:]
    slab, z = posterior[..., 1:], change * np.sqrt(kept / variance)
    mean = (slab * kept * change).sum(axis=(1, 2, 3))
    opposite = (slab * special.ndtr(-z * np.sign(mean)[:, None, None, None])).sum(axis=(1, 2, 3))
    doubt = np.minimum(posterior[..., 0].sum(axis=(1, 2)) + opposite, 1).astype(float)
    return Evidence(doubt, mean / np.log(2), bayesian_fdr(doubt), note=POSTERIOR)


def _at_nodes(pair: TwoGroups, y: np.ndarray) -> list[np.ndarray]:
    """Genes by dispersions by extra zeros: the log marginal likelihood, the log fold change and its variance."""
    found = np.empty((3, len(y), len(LOG_DISPERSIONS), len(EXTRA_ZEROS)))
    has_zeros = (y == 0).any(axis=1)
    for node, shape in enumerate(np.exp(-LOG_DISPERSIONS)):
        found[:, :, node] = _laplace(pair, y, shape, 0)[..., None]
        found[0, :, node] += y.shape[1] * np.log1p(-EXTRA_ZEROS)
        for place, share in enumerate(EXTRA_ZEROS[1:], 1):
            found[:, has_zeros, node, place] = _laplace(pair, y[has_zeros], shape, share)
        found[0, :, node] += (special.gammaln(y + shape) - special.gammaln(shape)).sum(axis=1, keepdims=True)
    found[0] -= found[0].max(axis=(1, 2), keepdims=True)
    return list(found.astype(np.float32))


def _laplace(pair: TwoGroups, y: np.ndarray, shape: float, extra_zeros: float) -> np.ndarray:
    """The same at one node, without the likelihood's gamma functions."""
    rates = (pair.sums(y) + _PRIOR_READS) / pair.sums(pair.sizes)[:, None]
    for _ in range(4 if extra_zeros else 2):
        ratio = pair.per_sample(rates) * pair.sizes / shape
        log_counted = np.log1p(-extra_zeros) + y * np.log(ratio) - (y + shape) * np.log1p(ratio)
        logs = np.where(y == 0, np.logaddexp(log_counted, np.log(extra_zeros)), log_counted) if extra_zeros else None
        weights = (1 if logs is None else np.exp(log_counted - logs)) / (1 + ratio)
        information = rates * pair.sums(weights * pair.sizes) + _PRIOR_READS
        rates = rates * (pair.sums(weights * y) + 2 * _PRIOR_READS) / information
    log_likelihood = (log_counted if logs is None else logs).sum(axis=1)
    variance = (1 / information).sum(axis=0)
    marginal = log_likelihood - np.log(information).sum(axis=0) / 2
    return np.array([marginal, np.log(rates[1] / rates[0]), variance])


def _fit_prior(likelihood: np.ndarray) -> np.ndarray:
    """The prior of the nodes, by the paper's iteration: each part becomes the fit to the genes' mean posterior."""
    flat, prior = likelihood.reshape(len(likelihood), -1), np.ones(likelihood.shape[1:], np.float32)
    prior[..., 0] = len(CHANGE_SDS)
    for _ in range(_ROUNDS):
        genes = prior * ((1 / (flat @ prior.ravel())) @ flat).reshape(prior.shape)
        dispersions, zeros, changes = genes.sum(axis=(1, 2)), genes.sum(axis=(0, 2)), genes.sum(axis=(0, 1))
        changes[0] += _NULL_GENES
        squares = (LOG_DISPERSIONS - np.average(LOG_DISPERSIONS, weights=dispersions)) ** 2
        spread = max(np.average(squares, weights=dispersions), np.diff(LOG_DISPERSIONS)[0] ** 2 / 4)
        prior = np.einsum("i,j,k", np.exp(-squares / spread / 2), zeros / len(flat), changes / len(flat))
        prior = np.maximum(prior, 1e-15).astype(np.float32)
    return prior
