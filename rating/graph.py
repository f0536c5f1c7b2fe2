"""The graph whose nodes are players and whose edges are the pairs that have played."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, depth_first_order

from pokeladder.rating.results import Floats, Indexes, Pairs


def group_of_each(sources: Indexes, targets: Indexes, size: int, *, both_ways: bool) -> Indexes:
    """Labels those that can reach each other alike; with `both_ways`, only along the arrows."""
    edges = csr_array((np.ones(len(sources)), (sources, targets)), shape=(size, size))
    _, labels = connected_components(edges, connection="strong" if both_ways else "weak")
    return labels.astype(np.intp)


def laplacian(pairs: Pairs, weights: Floats, size: int) -> Floats:
    matrix = np.zeros((size, size))
    matrix[pairs.one, pairs.other] = matrix[pairs.other, pairs.one] = -weights
    np.fill_diagonal(matrix, -matrix.sum(axis=1))
    return matrix


def gap_variances(covariance: Floats, one: Indexes | int, other: Indexes | int) -> Floats:
    variances = covariance[one, one] + covariance[other, other] - 2 * covariance[one, other]
    return np.asarray(np.maximum(variances, 0))


class Blocks:
    """The graph's blocks: the parts that stay joined if any one player is taken out.

    A gap between two players of a block depends on that block's games alone. So what is shared
    among a player's pairs is shared within a block, and the rest of the field cannot move it.
    """

    def __init__(self, pairs: Pairs, size: int) -> None:
        block = _block_of_each_pair(pairs, size)
        ends = np.concatenate([block * size + pairs.one, block * size + pairs.other])
        self._ends = np.unique(ends, return_inverse=True)[1]

    def totals(self, values: Floats) -> Floats:
        """Two rows, for each pair's two players: the sum over that player's pairs in the block."""
        sums = np.bincount(self._ends, np.tile(values, 2))
        return np.asarray(sums[self._ends].reshape(2, -1), float)


def _block_of_each_pair(pairs: Pairs, size: int) -> Indexes:
    """Hopcroft and Tarjan's low points, on a connected graph."""
    met = np.eye(size, dtype=bool)
    met[pairs.one, pairs.other] = met[pairs.other, pairs.one] = True
    order, parents = depth_first_order(csr_array(met), 0)
    visited = np.argsort(order)
    earliest = met[:, order].argmax(axis=1)
    for player in order[:0:-1]:
        earliest[parents[player]] = min(earliest[parents[player]], earliest[player])
    # The block of the edge by which each player was reached.
    block = np.arange(size)
    for player in order[1:]:
        if earliest[player] < visited[parents[player]]:
            block[player] = block[parents[player]]
    return block[np.where(visited[pairs.one] > visited[pairs.other], pairs.one, pairs.other)]
