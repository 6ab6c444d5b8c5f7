"""Chain graphs: directed and undirected links in one model (Zhang, Zeng and Ji, TIP 2011)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_text
from .._files import FilePath
from . import _chain_file, _conversion, _joint, _learning, _sampling
from ._chain_model import ChainModel
from ._columns import Columns
from ._conversion import ByName
from ._factor_graph import FactorGraph
from ._mixture import GaussianMixture
from ._parameters import Parameters
from ._variables import States, Variable


class ChainGraph:
    """A model of named discrete variables, with directed and undirected links.

    Undirected links join variables into components, and directed links order those. The joint
    distribution is the product, over components, of ``P(component | parents)``: the product of
    the component's tables, divided by its sum ``Z(parents)`` over the component's states.

    Every table has a name. Links of one name share their table, in this graph and in all graphs
    that have the same `parameters`.

    Parameters
    ----------
    parameters : Parameters, optional
        Tables and densities to share with other graphs, of any shape. They are not copied.
    normalise : {"component", "global"}
        With "global", the product of all tables is divided by one constant, as in the paper.
        That is another distribution wherever a component with parents has potentials. It needs
        no ``Z(parents)``, which can be too large to tabulate.

    Examples
    --------
    >>> graph = ChainGraph()
    >>> rain, wet = graph.add_variable("rain", ["no", "yes"]), graph.add_variable("wet", 2)
    >>> graph.add_conditional("wet", ["rain"], [[0.9, 0.1], [0.1, 0.9]])
    >>> graph.map({"wet": 1})["rain"]
    'yes'
    """

    def __init__(
        self, parameters: Parameters | None = None, *, normalise: str = "component"
    ) -> None:
        if not isinstance(parameters, Parameters | None):
            raise TypeError(f"parameters must be another graph's .parameters, not {parameters!r}")
        self._model = ChainModel(Parameters() if parameters is None else parameters, normalise)

    @property
    def parameters(self) -> Parameters:
        """The tables and densities, by name."""
        return self._model.parameters

    @property
    def states(self) -> dict[str, list[Any]]:
        """The states of each variable or group, in the order of tables and marginals."""
        return {name: group.states() for name, group in self._model.variables.groups.items()}

    @property
    def components(self) -> list[list[str]]:
        """The chain components, parents first. A group's members are named as in "region[3]"."""
        return self._model.named_components()

    def factorisation(self) -> str:
        """The joint distribution as text, such as ``P(a) P(b, c | a)``."""
        return self._model.factorisation()

    def add_variable(self, name: str, states: States = 2) -> int:
        """Adds a variable.

        Parameters
        ----------
        name : str
            Its key in data, evidence and results.
        states : int or sequence
            Their number, or their names.

        Returns
        -------
        int
            Its index. Links take a variable by name or by index.
        """
        return self._model.variables.add(name, (), states).first

    def add_variables(self, name: str, count: int, states: States = 2) -> NDArray[np.intp]:
        """Adds a group of like variables.

        Parameters
        ----------
        name : str
            In data, evidence and results, the group is one entry with an axis of length `count`.
        count : int
            The number of variables.
        states : int or sequence
            Their number, or their names.

        Returns
        -------
        (count,) ndarray of int
            Their indices, for links.
        """
        return self._model.variables.add(name, (count,), states).indices()

    def add_conditional(
        self,
        child: Variable,
        parents: Variable | Sequence[Variable] = (),
        table: ArrayLike | None = None,
        *,
        name: str | None = None,
    ) -> None:
        """Adds directed links from `parents` to `child`.

        Parameters
        ----------
        child, parents : names or indices
            Without parents, the table is the child's prior. A variable with no table of its own
            has the prior "P(name)", which is uniform until it is fitted.
        table : array, optional
            ``table[*parents, child]``, summing to 1 over the last axis. Leave it out if it is to
            be fitted, or is in `parameters` already.
        name : str, optional
            The table's name; by default as in "P(wet | rain, sprinkler)".

        Raises
        ------
        ValueError
            If the links would close a partly directed cycle. The graph is then unchanged.
        """
        variables = self._model.variables
        heads, given = variables.scope("child", child), variables.scope("parents", parents)
        name = self._model.own_name("P", heads[0], given[0]) if name is None else name
        self.add_conditionals(heads[0], given, table, name=name)

    def add_conditionals(
        self,
        children: ArrayLike,
        parents: ArrayLike | None = None,
        table: ArrayLike | None = None,
        *,
        name: str,
    ) -> None:
        """Adds directed links to many children, with one table.

        Parameters
        ----------
        children : (m,) array_like or str
            Names or indices, or a group's name.
        parents : (m,) or (m, k) array_like, optional
            Those of each child.
        table : array_like, optional
            As for `add_conditional`.
        name : str
            The table's name.

        Raises
        ------
        ValueError
            If the links would close a partly directed cycle. The graph is then unchanged.
        """
        heads = self._model.variables.scopes("children", children)
        if heads.shape[1] != 1:
            raise ValueError(f"a conditional table has one child, not {heads.shape[1]}")
        self._model.link("conditional", name, heads, parents, table)

    def add_potential(
        self,
        variables: Variable | Sequence[Variable],
        table: ArrayLike | None = None,
        *,
        given: Variable | Sequence[Variable] = (),
        name: str | None = None,
        symmetric: bool = False,
    ) -> None:
        """Adds undirected links among `variables`.

        Parameters
        ----------
        variables : names or indices
            One, two or more.
        table : array, optional
            ``table[*given, *variables]``, not negative; larger is likelier. Leave it out if it is
            to be fitted, or is in `parameters` already.
        given : names or indices
            Parents on which the potential depends.
        name : str, optional
            The table's name; by default as in "f(a, b)" or "f(a, b | c)".
        symmetric : bool
            Whether `fit` keeps the table the same under any order of `variables`.

        Raises
        ------
        ValueError
            If the links would close a partly directed cycle. The graph is then unchanged.
        """
        known = self._model.variables
        heads, parents = known.scope("variables", variables), known.scope("given", given)
        name = self._model.own_name("f", heads[0], parents[0]) if name is None else name
        self.add_potentials(heads, table, given=parents, name=name, symmetric=symmetric)

    def add_potentials(
        self,
        variables: ArrayLike,
        table: ArrayLike | None = None,
        *,
        name: str,
        given: ArrayLike | None = None,
        features: ArrayLike | None = None,
        symmetric: bool = False,
    ) -> None:
        """Adds many undirected links, with one table.

        Parameters
        ----------
        variables : (m,) or (m, k) array_like or str
            The names or indices of each link's variables, or a group's name.
        table, symmetric
            As for `add_potential`.
        name : str
            The table's name.
        given : (m,) or (m, j) array_like, optional
            Each link's parents.
        features : (m, f) array_like, optional
            As in a conditional random field: the table then holds weights of any sign along a new
            first axis, and link i has the potential ``exp(sum(features[i, j] * table[j]))``.
            Include a column of ones for a constant term.

        Raises
        ------
        ValueError
            If the links would close a partly directed cycle. The graph is then unchanged.
        """
        heads = self._model.variables.scopes("variables", variables)
        kind = "potential" if features is None else "weights"
        self._model.link(kind, name, heads, given, table, features, bool(symmetric))

    def add_measurement(
        self,
        column: str,
        variable: Variable | ArrayLike,
        density: GaussianMixture | None = None,
        *,
        name: str | None = None,
        mixture: int = 1,
        covariance: str = "full",
    ) -> None:
        """Adds a continuous measurement, whose density depends on the state of `variable`.

        Parameters
        ----------
        column : str
            Its key in data and evidence, which hold a number or a vector for each variable.
            NaN is missing, in a whole vector or a part.
        variable : name, index or (m,) indices
            A group's name, or indices, give each variable a measurement, with one density.
        density : GaussianMixture, optional
            Leave it out if it is to be fitted, or is in `parameters` already.
        name : str, optional
            The density's name; by default `column`.
        mixture : int
            How many Gaussians `fit` gives each state, at most.
        covariance : {"full", "diagonal"}
            Their form.
        """
        name = check_text("column", column) if name is None else name
        self._model.measure(column, variable, density, name, mixture, covariance)

    def fit(
        self,
        data: Columns,
        *,
        likelihoods: Columns | None = None,
        discriminative: bool = True,
        prior: float = 1.0,
        fixed: Iterable[str] = (),
        keep_unseen: bool = False,
        sweeps: int = 3,
        iterations: int = 60,
        rng: Any = 0,
        workers: int | None = None,
        progress: bool | Callable[[float], None] = False,
    ) -> ChainGraph:
        """Learns `parameters` from examples.

        Densities, and the tables of children without neighbours, have a closed form or use EM.
        The other tables start at the best pseudo-likelihood and go on by contrastive divergence,
        given each component's parents, measurements and `likelihoods`.

        Parameters
        ----------
        data : dict of columns, or DataFrame
            For n examples: (n,) states for a variable, (n, count) for a group, and for a
            measurement the same with an optional last axis. One example needs no first axis.
            None, NaN and -1 are missing: a table learns from the links that are complete.
        likelihoods : dict, optional
            For a variable or group: (n, states) or (n, count, states), as from a classifier.
        discriminative : bool
            False learns the tables from the states alone. That estimates a true model more
            precisely, but does not make up for densities or likelihoods that are off.
        prior : float
            Imagined examples, spread over each row of a conditional table. It also scales a weak
            Gaussian prior on the logarithms of the other tables.
        fixed : names
            Parameters that keep their values. All others in the graph are learnt afresh.
        keep_unseen : bool
            Whether a table that has values but no example keeps them. By default it is refused.
        sweeps, iterations : int
            Gibbs sweeps in each step of contrastive divergence, and the number of steps.
        rng, workers
            The seed, and the number of threads, which never changes the result.
        progress : bool or callable
            As for `ddcore.segment`.

        Returns
        -------
        ChainGraph
            This graph.
        """
        settings = _learning.Settings(
            discriminative, prior, fixed, keep_unseen, sweeps, iterations, rng, workers, progress
        )
        _learning.fit([self._model], [data], [likelihoods], settings)
        return self

    @staticmethod
    def fit_together(
        graphs: Sequence[ChainGraph],
        data: Sequence[Columns],
        *,
        likelihoods: Sequence[Columns | None] | None = None,
        **options: Any,
    ) -> Parameters:
        """Learns the `parameters` that graphs of any shapes share.

        Parameters
        ----------
        graphs : sequence of ChainGraph
            Each made by ``ChainGraph(parameters)`` from the same `Parameters`.
        data, likelihoods : sequences
            An entry for each graph, as `fit` takes it.
        **options
            Those of `fit`.

        Returns
        -------
        Parameters
            The shared ones.
        """
        models = [graph._model for graph in graphs if isinstance(graph, ChainGraph)]
        if len(models) != len(graphs):
            raise TypeError("graphs must be a list of ChainGraphs")
        likelihoods = [None] * len(models) if likelihoods is None else likelihoods
        defaults = {**(ChainGraph.fit.__kwdefaults__ or {})}
        del defaults["likelihoods"]
        _learning.fit(models, data, likelihoods, _learning.Settings(**defaults | options))
        return models[0].parameters

    def sample(
        self, n: int = 1, *, sweeps: int = 200, rng: Any = 0, workers: int | None = None
    ) -> dict[str, NDArray[Any]]:
        """Draws independent examples.

        Components are drawn in order, and exactly if they have at most 4,096 joint states (65,536
        without parents).

        Parameters
        ----------
        n : int
            The number of examples.
        sweeps : int
            The Gibbs sweeps for a larger component, from a new start for each example.
        rng, workers
            As for `fit`.

        Returns
        -------
        dict of ndarray
            A column for each variable, group and measurement, as `fit` takes them.
        """
        return _sampling.sample(self._model, n, sweeps, rng, workers)

    def log_prob(self, data: Columns) -> NDArray[np.float64]:
        """The log-probabilities of complete examples.

        Parameters
        ----------
        data : dict of columns, or DataFrame
            As for `fit`. The densities of the measurements that it holds are included.

        Returns
        -------
        (n,) ndarray

        Raises
        ------
        ValueError
            If a state is missing, or some component's ``Z`` is too large to find exactly.
        """
        return _joint.log_prob(self._model, data)

    def to_factor_graph(
        self, evidence: Columns | None = None, *, likelihoods: Columns | None = None
    ) -> FactorGraph:
        """A factor graph proportional to the posterior, with variables in the order of adding.

        Parameters
        ----------
        evidence : dict, optional
            One example as for `fit`, with any of the variables and measurements. A group's
            member may be named alone, as in "region[3]".
        likelihoods : dict, optional
            For a variable (states,), or for a group (count, states): the probability of some
            further evidence under each state, up to a factor.

        Returns
        -------
        FactorGraph

        Raises
        ------
        ValueError
            If some ``Z(parents)`` is too large to tabulate.
        """
        return _conversion.to_factor_graph(self._model, evidence, likelihoods)

    def marginals(
        self, evidence: Columns | None = None, *, likelihoods: Columns | None = None, **options: Any
    ) -> ByName:
        """Posterior probabilities, by name.

        Parameters
        ----------
        evidence, likelihoods
            As for `to_factor_graph`.
        **options
            Those of `FactorGraph.marginals`.

        Returns
        -------
        ByName
            A dict with (states,) for a variable and (count, states) for a group.
        """
        graph = self.to_factor_graph(evidence, likelihoods=likelihoods)
        return _conversion.named_marginals(self._model, graph.marginals(**options))

    def map(
        self, evidence: Columns | None = None, *, likelihoods: Columns | None = None, **options: Any
    ) -> ByName:
        """The likeliest joint state, by name.

        Parameters
        ----------
        evidence, likelihoods
            As for `to_factor_graph`.
        **options
            Those of `FactorGraph.map`.

        Returns
        -------
        ByName
            A dict with a state for a variable and (count,) states for a group.
        """
        graph = self.to_factor_graph(evidence, likelihoods=likelihoods)
        return _conversion.named_states(self._model, graph.map(**options))

    def save(self, path: FilePath) -> None:
        """Write the graph and its parameters to a versioned .npz archive without pickle.

        Parameters
        ----------
        path : str or path
            It is replaced in one step, so it is never left half written.
        """
        _chain_file.save(self._model, path)

    @classmethod
    def load(cls, path: FilePath) -> ChainGraph:
        """Read what `save` wrote.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        ChainGraph

        Raises
        ------
        ValueError
            If the file is damaged, holds something else, or is from a later version.
        """
        graph = cls()
        graph._model = _chain_file.load(path)
        return graph

    def __repr__(self) -> str:
        links = sum(len(links.scopes) for links in self._model.links())
        return f"<ChainGraph: {self._model.variables.count} variables, {links} factors>"
