"""Discrete factor graphs, and inference on them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._blocks import as_native
from .._checks import (
    check_amount,
    check_array,
    check_count,
    check_indices,
    check_text,
    check_workers,
)
from .._files import FilePath, decoding, write_atomically
from ._results import Labeling, LogPartition, Marginals

MAX_ENTRIES = 2**28
"""The most states of all variables together, and the most entries of all tables."""
MEMORY = 4 * 2**30
ITERATIONS = 200
TOLERANCE = 1e-6


class FactorGraph:
    """A distribution over discrete variables, proportional to a product of tables.

    Variables and their states are numbered from 0.

    Parameters
    ----------
    cardinalities : (n,) array_like of int
        The number of states of each variable.

    Examples
    --------
    >>> graph = FactorGraph([2, 2, 2])
    >>> graph.add_factors([[0, 1], [1, 2]], [[3, 1], [1, 3]])
    >>> graph.observe(0, 1)
    >>> marginals = graph.marginals()
    >>> marginals[2].round(3).tolist(), marginals.method
    ([0.375, 0.625], 'exact')
    """

    def __init__(self, cardinalities: ArrayLike) -> None:
        counts = _integers("cardinalities", cardinalities)
        if counts.ndim != 1:
            raise ValueError(
                f"cardinalities has shape {counts.shape}; it must list each variable's number "
                "of states"
            )
        if counts.size and not 1 <= counts.min() <= counts.max() <= MAX_ENTRIES:
            raise ValueError(
                f"cardinalities run from {counts.min()} to {counts.max()}; each must be at "
                "least 1 and at most 2**28"
            )
        self._adopt(_core.FactorGraph(as_native(counts, np.uint32)))

    def _adopt(self, core: _core.FactorGraph) -> None:
        self._core, self._cardinalities = core, core.cardinalities()
        self._cardinalities.flags.writeable = False

    @classmethod
    def _around(cls, core: _core.FactorGraph) -> FactorGraph:
        graph = object.__new__(cls)
        graph._adopt(core)
        return graph

    @classmethod
    def read_uai(cls, path: FilePath, evidence: FilePath | None = None) -> FactorGraph:
        """Reads a MARKOV or BAYES model in the format of the UAI inference competitions.

        Parameters
        ----------
        path : str or path
            The model.
        evidence : str or path, optional
            A count and so many pairs of variable and state, with or without the leading
            number of samples (1) that older files have.

        Returns
        -------
        FactorGraph

        Raises
        ------
        ValueError
            For a malformed file, with its name, the line and the cause.
        """
        text = Path(path).read_bytes()
        with decoding(path):
            core = _core.FactorGraph.from_uai(text)
        if evidence is not None:
            text = Path(evidence).read_bytes()
            with decoding(evidence):
                core = core.with_uai_evidence(text)
        return cls._around(core)

    def write_uai(self, path: FilePath, evidence: FilePath | None = None) -> None:
        """Writes the model as a MARKOV file.

        Parameters
        ----------
        path : str or path
            For the model.
        evidence : str or path, optional
            For what is observed.

        Raises
        ------
        ValueError
            If a log-potential is beyond about ±700, which a plain number cannot hold.
        """
        model, observed = self._core.to_uai()
        with write_atomically(path) as file:
            file.write(model.encode())
            if evidence is not None:
                with write_atomically(evidence) as beside:
                    beside.write(observed.encode())

    @property
    def cardinalities(self) -> NDArray[np.int32]:
        """(n,): the number of states of each variable."""
        return self._cardinalities

    @property
    def n_variables(self) -> int:
        """The number of variables, n."""
        return len(self._cardinalities)

    @property
    def n_factors(self) -> int:
        """The number of factors, which count from 0 in the order they were added."""
        return self._core.factor_count()

    @property
    def evidence(self) -> dict[int, int]:
        """The observed variables and their states, as a new dict."""
        states = self._core.evidence()
        observed = np.flatnonzero(states >= 0)
        return dict(zip(observed.tolist(), states[observed].tolist(), strict=True))

    def add_factor(self, variables: ArrayLike, table: ArrayLike, *, log: bool = False) -> None:
        """Multiplies the distribution by a table.

        Parameters
        ----------
        variables : int or sequence of int
            Its scope, without repeats.
        table : array_like
            Potentials, finite and not negative, with an axis for each variable; or flat,
            with the last variable changing fastest.
        log : bool
            Whether `table` holds their natural logs, where ``-np.inf`` forbids.
        """
        scope = np.atleast_1d(self._variables("variables", variables))
        if scope.ndim != 1:
            raise ValueError(
                f"variables has shape {scope.shape}; give one list, or use add_factors for many"
            )
        values, shape = check_array("table", table), tuple(self._cardinalities[scope].tolist())
        if values.shape not in (shape, (math.prod(shape),)):
            raise ValueError(
                f"table has shape {values.shape}; variables {scope.tolist()} need {shape}"
            )
        self._add(scope[None], values, math.prod(shape), log)

    def add_factors(self, scopes: ArrayLike, tables: ArrayLike, *, log: bool = False) -> None:
        """Adds many factors of one shape at once, or none if one is wrong.

        Parameters
        ----------
        scopes : (m, k) array_like of int
            The variables of each factor; (m,) for factors of one variable.
        tables : array_like
            One table with k axes, which all share and which is stored once, or m of them.
        log : bool
            As for `add_factor`.
        """
        rows, values = self._variables("scopes", scopes), check_array("tables", tables)
        if rows.ndim not in (1, 2):
            raise ValueError(f"scopes has shape {rows.shape}; it needs a row for each factor")
        if not len(rows):
            return
        rows = rows[:, None] if rows.ndim == 1 else rows
        shapes = self._cardinalities[rows]
        shape = tuple(shapes[0].tolist())
        if (odd := np.flatnonzero((shapes != shapes[0]).any(axis=1))).size:
            raise ValueError(
                f"scopes[0] needs a table of shape {shape} and scopes[{odd[0]}] one of shape "
                f"{tuple(shapes[odd[0]].tolist())}; add each shape in a call of its own"
            )
        if values.shape not in (shape, (len(rows), *shape)):
            raise ValueError(
                f"tables has shape {values.shape}; these scopes need {shape} for one shared "
                f"table, or {(len(rows), *shape)} for one each"
            )
        self._add(rows, values, math.prod(shape), log)

    def _add(self, scopes: NDArray[np.uint32], values: NDArray[Any], size: int, log: bool) -> None:
        if values.size > MAX_ENTRIES:
            raise ValueError(f"the tables have {values.size} entries; at most 2**28 are supported")
        tables = as_native(np.atleast_1d(values), np.float64).reshape(-1, size)
        self._core.add_factors(as_native(scopes, np.uint32), tables, bool(log))

    def factor(
        self, index: int, *, log: bool = False
    ) -> tuple[tuple[int, ...], NDArray[np.float64]]:
        """A factor's variables and table.

        Parameters
        ----------
        index : int
            Factors count from 0 in the order they were added.
        log : bool
            Whether to give the natural logs of its potentials.

        Returns
        -------
        variables : tuple of int
        table : ndarray
            A copy, with an axis for each variable.
        """
        if check_count("index", index, 0) >= self.n_factors:
            raise ValueError(f"index is {index}, but the graph has {self.n_factors} factors")
        scope, (values, holds_logs) = self._core.scope(index), self._core.table(index)
        if holds_logs != bool(log):
            with np.errstate(divide="ignore"):
                values = np.log(values) if log else np.exp(values)
        return tuple(scope), values.reshape(self._cardinalities[scope])

    def observe(
        self, variables: ArrayLike | Mapping[int, int], states: ArrayLike | None = None
    ) -> None:
        """Fixes variables at states, in place of any earlier evidence on them.

        Parameters
        ----------
        variables : int, sequence of int, or dict
            A dict ``{variable: state}`` needs no `states`.
        states : int or sequence of int, optional
            One for each variable, or one for all.
        """
        if isinstance(variables, Mapping) and states is None:
            states = list(variables.values())
            variables = list(variables)
        if states is None:
            raise TypeError("observe needs states for the variables, or a dict {variable: state}")
        which, seen = self._variables("variables", variables), _integers("states", states)
        if seen.shape not in (which.shape, ()):
            raise ValueError(f"states has shape {seen.shape}, but variables has {which.shape}")
        which, seen = which.ravel(), np.broadcast_to(seen, which.shape).ravel()
        self._check_states(which, seen)
        self._core.observe(which, seen.astype(np.int32))

    def forget(self, variables: ArrayLike | None = None) -> None:
        """Takes evidence back.

        Parameters
        ----------
        variables : int or sequence of int, optional
            By default, all.
        """
        chosen = list(self.evidence) if variables is None else variables
        which = self._variables("variables", chosen).ravel()
        self._core.observe(which, np.full(len(which), -1, np.int32))

    def marginals(
        self,
        *,
        factors: bool = False,
        method: str = "auto",
        memory: float = MEMORY,
        iterations: int = ITERATIONS,
        tolerance: float = TOLERANCE,
        damping: float | None = None,
        workers: int | None = None,
    ) -> Marginals:
        """The distribution of each variable given the evidence.

        Parameters
        ----------
        factors : bool
            Whether to find the joint distribution over each factor's variables too.
        method : {"auto", "exact", "loopy"}
            A junction tree, or loopy belief propagation. "auto" is exact if the tree fits
            in `memory`, which also bounds its time: to some seconds by default.
        memory : int, default 4 GiB
            The bytes that a junction tree may take. It is estimated before any are taken.
        iterations : int
            The most sweeps of belief propagation.
        tolerance : float
            It has converged when no message changes by more than this share of itself.
        damping : float, optional
            The share of an old message that stays in the new. By default none for 30
            sweeps, then 0.5.
        workers : int, optional
            Threads, by default the cores available. It never changes the result.

        Returns
        -------
        Marginals
            A list with an array for each variable, which also has ``method`` and ``converged``.

        Raises
        ------
        ValueError
            If the evidence is impossible, or ``method="exact"`` does not fit in `memory`.
        """
        settings = _settings(method, memory, iterations, tolerance, damping, workers)
        values, joints, log_partition, ran = self._core.marginals(settings, bool(factors))
        result = Marginals(_split(values, self._cardinalities))
        result.method, result.converged, result.iterations = ran
        result.log_partition, result.factors = log_partition, None
        if factors:
            counts = self._cardinalities.tolist()
            shapes = [[counts[v] for v in self._core.scope(f)] for f in range(self.n_factors)]
            flat = _split(joints, np.array([math.prod(shape) for shape in shapes], np.int32))
            result.factors = [
                joint.reshape(shape) for joint, shape in zip(flat, shapes, strict=True)
            ]
        return result

    def map(
        self,
        *,
        method: str = "auto",
        memory: float = MEMORY,
        iterations: int = ITERATIONS,
        tolerance: float = TOLERANCE,
        damping: float | None = None,
        workers: int | None = None,
    ) -> Labeling:
        """The most probable labeling given the evidence.

        Belief propagation gives the best labeling that it met.

        Parameters
        ----------
        method, memory, iterations, tolerance, damping, workers
            As for `marginals`.

        Returns
        -------
        Labeling
            An (n,) array of states, which also has ``log_score``, ``method`` and ``converged``.

        Raises
        ------
        ValueError
            If the evidence is impossible, or ``method="exact"`` does not fit in `memory`.
        """
        settings = _settings(method, memory, iterations, tolerance, damping, workers)
        states, log_score, ran = self._core.map(settings)
        result = states.view(Labeling)
        result.method, result.converged, result.iterations = ran
        result.log_score = log_score
        return result

    def log_partition(
        self,
        *,
        method: str = "auto",
        memory: float = MEMORY,
        iterations: int = ITERATIONS,
        tolerance: float = TOLERANCE,
        damping: float | None = None,
        workers: int | None = None,
    ) -> LogPartition:
        """The natural log of the total weight of the labelings that agree with the evidence.

        For a Bayesian network that is the log-probability of the evidence. Belief propagation
        gives Bethe's estimate.

        Parameters
        ----------
        method, memory, iterations, tolerance, damping, workers
            As for `marginals`.

        Returns
        -------
        LogPartition
            A float, which also has ``method`` and ``converged``.

        Raises
        ------
        ValueError
            If the evidence is impossible, or ``method="exact"`` does not fit in `memory`.
        """
        settings = _settings(method, memory, iterations, tolerance, damping, workers)
        value, ran = self._core.log_partition(settings)
        result = LogPartition(value)
        result.method, result.converged, result.iterations = ran
        return result

    def log_score(self, labeling: ArrayLike) -> float:
        """The log of the product of all factors at a labeling, whatever the evidence.

        Parameters
        ----------
        labeling : (n,) array_like of int
            A state for each variable.

        Returns
        -------
        float
        """
        states = _integers("labeling", labeling)
        if states.shape != self._cardinalities.shape:
            raise ValueError(
                f"labeling has shape {states.shape}; it needs a state for each of the "
                f"{self.n_variables} variables"
            )
        self._check_states(np.arange(self.n_variables), states)
        return self._core.log_score(as_native(states, np.uint32))

    def copy(self) -> FactorGraph:
        """A graph that can be changed without changing this one."""
        return self._around(self._core.copy())

    __copy__ = copy

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._cardinalities,), (self._core.factors(), self.evidence)

    def __setstate__(self, state: tuple[bytes, dict[int, int]]) -> None:
        self._core.restore(state[0])
        self.observe(state[1])

    def __repr__(self) -> str:
        return f"<FactorGraph of {self.n_variables} variables and {self.n_factors} factors>"

    def _variables(self, name: str, value: Any) -> NDArray[np.uint32]:
        variables = _integers(name, value)
        check_indices(name, variables, self.n_variables, "variables")
        return variables.astype(np.uint32)

    def _check_states(self, variables: NDArray[Any], states: NDArray[Any]) -> None:
        counts = self._cardinalities[variables]
        for at in np.flatnonzero((states < 0) | (states >= counts))[:1]:
            raise ValueError(
                f"variable {variables[at]} has no state {states[at]}: it has {counts[at]}, "
                "numbered from 0"
            )


def _integers(name: str, value: Any) -> NDArray[Any]:
    array = check_array(name, value)
    # An empty list comes as floats.
    if not array.size or (array.dtype == bool and name in ("states", "labeling")):
        return array.astype(np.int32)
    return check_array(name, array, "iu")


def _split(values: NDArray[np.float64], lengths: NDArray[np.int32]) -> list[NDArray[np.float64]]:
    if lengths.size and lengths.min() == lengths.max():
        return list(values.reshape(len(lengths), -1))
    return [values[start:end] for start, end in pairwise([0, *lengths.cumsum().tolist()])]


def _settings(
    method: str,
    memory: float,
    iterations: int,
    tolerance: float,
    damping: float | None,
    workers: int | None,
) -> dict[str, Any]:
    if damping is not None and check_amount("damping", damping) >= 1:
        raise ValueError(f"damping must be under 1, not {damping}")
    return {
        "method": check_text("method", method),
        "memory": min(int(check_amount("memory", memory)), 2**62),
        "iterations": check_count("iterations", iterations),
        "tolerance": check_amount("tolerance", tolerance),
        "damping": None if damping is None else float(damping),
        "workers": check_workers(workers),
    }
