"""Potts models on any graph: the best labeling, and lists of good ones."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._blocks import as_native
from .._checks import check_amount, check_array, check_count, check_indices, check_number

if TYPE_CHECKING:
    from ..graphical import FactorGraph

MAX_ENTRIES = 2**30
"""The most costs or edges in a model, and the most labels in a list of labelings."""
MAX_LABELINGS = 100_000


class PottsModel:
    """An energy over the labelings of a graph's nodes.

    A labeling ``x`` costs ``unary[i, x[i]]`` at each node, plus the weight of each
    edge whose ends differ. Results are exact for two labels, by max-flow; for more
    they come from alpha-expansion. A model never changes, so threads may share it.

    Parameters
    ----------
    unary : (n, labels) array_like
        The cost of each label at each node. ``np.inf`` forbids a label.
    edges : (e, 2) array_like of int
        Pairs of nodes, in either order. List each edge once: repeats add up.
    weights : (e,) array_like or float
        Finite and not negative.

    References
    ----------
    Batra, Yadollahpour, Guzman-Rivera and Shakhnarovich, "Diverse M-Best Solutions in
    Markov Random Fields", ECCV 2012.

    Kirillov, Shekhovtsov, Rother and Savchynskyy, "Joint M-Best-Diverse Labelings as a
    Parametric Submodular Minimization", NIPS 2016.

    Examples
    --------
    >>> model = PottsModel([[0, 5], [0.5, 0], [0.4, 0]], [[0, 1], [1, 2]], [1.0, 0.1])
    >>> model.div_m_best(2, diversity=0.35).tolist()
    [[0, 0, 1], [0, 0, 0]]
    """

    def __init__(self, unary: ArrayLike, edges: ArrayLike, weights: ArrayLike) -> None:
        costs = check_array("unary", unary)
        if costs.ndim != 2 or not costs.shape[1]:
            raise ValueError(
                f"unary has shape {costs.shape}; it needs a row for each node and a column "
                "for each label"
            )
        _check_size("unary", costs.size)
        pairs = _check_edges(edges, len(costs))
        strengths = check_array("weights", weights)
        if strengths.ndim == 0:
            strengths = np.full(len(pairs), strengths)
        if strengths.shape != (len(pairs),):
            raise ValueError(
                f"weights has shape {strengths.shape}; it needs one value for each of the "
                f"{len(pairs)} edges, or one for all"
            )
        self._shape: tuple[int, ...] = costs.shape
        self._core = _core.Potts(
            as_native(costs, np.float64), pairs, as_native(strengths, np.float64)
        )

    @property
    def n_nodes(self) -> int:
        """The number of nodes, n."""
        return self._shape[0]

    @property
    def n_labels(self) -> int:
        """The number of labels, which count from 0."""
        return self._shape[1]

    def with_unary(self, unary: ArrayLike) -> PottsModel:
        """A model with other costs on the same graph.

        With two labels it starts from this model's flow, so a small change is solved quickly.

        Parameters
        ----------
        unary : (n, labels) array_like
            The new costs.

        Returns
        -------
        PottsModel
        """
        costs = check_array("unary", unary)
        if costs.shape != self._shape:
            raise ValueError(f"unary has shape {costs.shape}; this model needs {self._shape}")
        model = object.__new__(type(self))
        model._shape, model._core = self._shape, self._core.with_unary(as_native(costs, np.float64))
        return model

    def map(self) -> NDArray[np.int32]:
        """The labeling of least energy.

        With more than two labels it is one that no expansion move improves, which for
        costs that are not negative has at most twice the least energy.

        Returns
        -------
        (n,) ndarray of int32
        """
        return self._core.map().reshape(-1)

    def energy(self, labeling: ArrayLike) -> Any:
        """The energy of a labeling, or of several.

        Parameters
        ----------
        labeling : (n,) or (m, n) array_like of int
            A label for each node.

        Returns
        -------
        float or (m,) ndarray
        """
        labels = check_array("labeling", labeling, "biu")
        if labels.ndim not in (1, 2) or labels.shape[-1] != self.n_nodes:
            raise ValueError(
                f"labeling has shape {labels.shape}; it needs one label for each of the "
                f"{self.n_nodes} nodes, or rows of them"
            )
        check_indices("labeling", labels, self.n_labels, "labels")
        energies = self._core.energies(as_native(np.atleast_2d(labels), np.uint32))
        return energies[0] if labels.ndim == 1 else np.array(energies)

    def min_marginals(self) -> NDArray[np.float64]:
        """The least energy of a labeling that gives each node each label.

        Returns
        -------
        (n, 2) ndarray

        Raises
        ------
        ValueError
            Unless the model has two labels.
        """
        margins, best = self._core.margins(), self.map()
        energies = np.full(self._shape, self.energy(best))
        energies[np.arange(self.n_nodes), 1 - best] += margins
        return energies

    def m_best(self, m: int) -> NDArray[np.int32]:
        """The labelings of least energy, exactly and in order.

        They tend to differ in a node or two; `div_m_best` gives real alternatives.

        Parameters
        ----------
        m : int
            The number of labelings.

        Returns
        -------
        (m, n) ndarray of int32
            With fewer rows if fewer labelings are allowed.

        Raises
        ------
        ValueError
            Unless the model has two labels.
        """
        return self._core.m_best(self._check_length("m", check_count("m", m)))

    def div_m_best(
        self,
        m: int,
        diversity: float | None = None,
        node_weights: ArrayLike | None = None,
        *,
        distance: float | None = None,
    ) -> NDArray[np.int32]:
        """Labelings of low energy, each pushed away from those before it (DivMBest).

        Parameters
        ----------
        m : int
            The number of labelings.
        diversity : float, default 0.2
            What a node pays, in units of energy, for each earlier labeling whose label
            it repeats. If it is too small to move anything, labelings repeat.
        node_weights : (n,) array_like, optional
            A factor on each node's penalty and on its share in a distance: its area, say.
        distance : float, optional
            Instead of `diversity`: the number of nodes, or their total weight, in which
            each labeling should differ from every earlier one. A penalty that just
            suffices is then found for each. Where none does, the farthest labeling
            met is taken.

        Returns
        -------
        (m, n) ndarray of int32
            The first row is `map()`.
        """
        if distance is None:
            amount = check_amount("diversity", 0.2 if diversity is None else diversity)
        elif diversity is None:
            amount = check_amount("distance", distance)
        else:
            raise ValueError("give diversity or distance, not both: a distance sets the penalty")
        count = self._check_length("m", check_count("m", m))
        return self._core.div_m_best(
            count, amount, distance is not None, self._check_node_weights(node_weights)
        )

    def joint_m_best(
        self, m: int, diversity: float = 0.2, node_weights: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """The labelings that together are best and most diverse, exactly.

        Parameters
        ----------
        m : int
            The number of labelings.
        diversity : float
            The sum of their energies, less this times the sum of their pairwise Hamming
            distances, is least.
        node_weights : (n,) array_like, optional
            Each node's share in a distance: its area, say.

        Returns
        -------
        (m, n) ndarray of int32
            The rows are nested, with label 1 growing; for odd `m` the middle one is the MAP.

        Raises
        ------
        ValueError
            Unless the model has two labels.
        """
        return self._core.joint_m_best(
            self._check_length("m", check_count("m", m)),
            check_amount("diversity", diversity),
            self._check_node_weights(node_weights),
        )

    def flip_least_certain(self, counts: ArrayLike) -> NDArray[np.int32]:
        """The MAP with its least certain nodes flipped: the confidence baseline of Batra et al.

        Nodes whose two min-marginals are closest go first, and none takes a forbidden label.

        Parameters
        ----------
        counts : (m,) array_like of int
            The number of nodes to flip in each labeling.

        Returns
        -------
        (m, n) ndarray of int32

        Raises
        ------
        ValueError
            Unless the model has two labels.
        """
        sizes = check_array("counts", counts, "iu")
        if sizes.ndim != 1:
            raise ValueError(f"counts has shape {sizes.shape}; it must be a list of integers")
        self._check_length("the length of counts", len(sizes))
        check_indices("counts", sizes, self.n_nodes + 1, "counts of nodes")
        return self._core.flip_least_certain(sizes.tolist())

    def to_factor_graph(self, temperature: float = 1.0) -> FactorGraph:
        """The distribution proportional to ``exp(-energy / temperature)``, for its marginals.

        Parameters
        ----------
        temperature : float
            In units of energy, above 0.

        Returns
        -------
        ddcore.graphical.FactorGraph
            With a variable for each node.
        """
        # Here, so that strokes and scenes do not load all of that package.
        from ..graphical import FactorGraph

        if not 0 < check_number("temperature", temperature) < np.inf:
            raise ValueError(f"temperature must be positive and finite, not {temperature}")
        graph = FactorGraph(np.full(self.n_nodes, self.n_labels))
        graph.add_factors(np.arange(self.n_nodes), self._core.unary() / -temperature, log=True)
        edges, logs = self._core.edges(), self._core.weights() / -temperature
        if logs.size:
            # Edges of one weight share one table.
            logs = logs[0] if logs.min() == logs.max() else logs[:, None, None]
            _check_size("the edges' tables", logs.size * self.n_labels**2)
            graph.add_factors(edges, logs * (1 - np.eye(self.n_labels)), log=True)
        return graph

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._core.unary(), self._core.edges(), self._core.weights())

    def __repr__(self) -> str:
        return f"<PottsModel of {self.n_nodes} nodes and {self.n_labels} labels>"

    def _check_length(self, name: str, count: int) -> int:
        most = min(MAX_LABELINGS, MAX_ENTRIES // max(self.n_nodes, 1))
        if count > most:
            raise ValueError(f"{name} is {count}; this model lists at most {most} labelings")
        return count

    def _check_node_weights(self, node_weights: ArrayLike | None) -> NDArray[np.float64] | None:
        if node_weights is None:
            return None
        weights = check_array("node_weights", node_weights)
        if weights.shape != (self.n_nodes,):
            raise ValueError(
                f"node_weights has shape {weights.shape}; it needs one value for each of the "
                f"{self.n_nodes} nodes"
            )
        weights = as_native(weights, np.float64)
        if not 0 <= weights.min(initial=0) <= weights.max(initial=0) <= 1e290:
            raise ValueError("node_weights must be finite, not negative, and at most 1e290")
        return weights


def _check_size(name: str, size: int) -> None:
    if size > MAX_ENTRIES:
        raise ValueError(f"{name} has {size} entries; at most 2**30 are supported")


def _check_edges(edges: ArrayLike, n_nodes: int) -> NDArray[np.uint32]:
    pairs = check_array("edges", edges)
    if pairs.shape in ((0,), (0, 2)):
        return np.empty((0, 2), np.uint32)
    check_array("edges", pairs, "iu")
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(
            f"edges has shape {pairs.shape}; it needs a row of two nodes for each edge"
        )
    _check_size("edges", len(pairs))
    check_indices("edges", pairs, n_nodes, "nodes, the rows of unary,")
    return as_native(pairs, np.uint32)
