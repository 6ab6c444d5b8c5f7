"""The named tables and densities that links share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._archive import Format
from .._checks import check_array
from .._files import FilePath
from ._flat import flat, reader
from ._mixture import GaussianMixture

_FORMAT = Format("Parameters", 1, {"values": ("float64", ("values",))})


class Parameters(Mapping[str, Any]):
    """The tables and densities of one or more chain graphs, by name.

    A table is a read-only array, and a density is a `GaussianMixture`. Assign to a name to change
    it. ``ChainGraph(parameters)`` makes another graph that uses them.

    Examples
    --------
    >>> from ddcore.graphical import ChainGraph
    >>> graph = ChainGraph()
    >>> _ = graph.add_variable("rain", 2)
    >>> graph.add_conditional("rain", table=[0.8, 0.2])
    >>> graph.parameters["P(rain)"] = [0.5, 0.5]
    >>> graph.marginals()["rain"].tolist()
    [0.5, 0.5]
    """

    def __init__(self) -> None:
        self._kinds: dict[str, str] = {}
        self._values: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self:
            raise ValueError(f"{name!r} has no values yet; give them with its link, or call fit")
        kind = self._kinds[name]
        self._put(name, kind, _shaped(name, checked(name, kind, value), _shape(self[name])))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Parameters)
            and self._kinds == other._kinds
            and all(same(value, other[name]) for name, value in self.items())
        )

    def __repr__(self) -> str:
        return f"<Parameters: {', '.join(map(repr, self))}>"

    def pack(self) -> tuple[list[Any], NDArray[np.float64]]:
        """The parameters in a plain form, for a file of your own.

        Returns
        -------
        layout : list
            Their names, kinds and shapes, in JSON values.
        values : (n,) ndarray
            All their numbers.
        """
        layout, parts = [], []
        for name, value in self.items():
            arrays = _arrays(value)
            layout.append([name, self._kinds[name], [list(array.shape) for array in arrays]])
            parts += arrays
        return layout, flat(parts)

    @classmethod
    def unpack(cls, layout: list[Any], values: NDArray[np.float64]) -> Parameters:
        """The inverse of `pack`.

        Parameters
        ----------
        layout, values
            What `pack` gave.

        Returns
        -------
        Parameters
        """
        parameters, read = cls(), reader(values)
        for name, kind, shapes in layout:
            arrays = list(map(read, shapes))
            value = GaussianMixture(*arrays) if kind == "density" else arrays[0]
            parameters._put(name, kind, checked(name, kind, value))
        return parameters

    def save(self, path: FilePath) -> None:
        """Write the parameters to a versioned .npz archive without pickle.

        Parameters
        ----------
        path : str or path
            It is replaced in one step, so it is never left half written.
        """
        layout, values = self.pack()
        _FORMAT.save(path, {"layout": layout}, {"values": values})

    @classmethod
    def load(cls, path: FilePath) -> Parameters:
        """Read what `save` wrote.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        Parameters

        Raises
        ------
        ValueError
            If the file is damaged, holds something else, or is from a later version.
        """
        return _FORMAT.load(path, lambda head, arrays: cls.unpack(head["layout"], arrays["values"]))

    def _copy(self) -> Parameters:
        copy = Parameters()
        copy._kinds, copy._values = dict(self._kinds), dict(self._values)
        return copy

    def _put(self, name: str, kind: str, value: Any) -> None:
        if kind != "density":
            value.flags.writeable = False
        self._kinds[name], self._values[name] = kind, value

    def _offer(self, name: str, kind: str, shape: tuple[int, ...], value: Any) -> Any:
        """`value` checked for a new link, or None if there is nothing to store."""
        held = self._get(name, kind, shape) if name in self else None
        if value is None:
            return None
        value = _shaped(name, checked(name, kind, value), shape)
        if held is not None and not same(held, value):
            raise ValueError(
                f"{name!r} has other values already; leave them out to share those, "
                f"choose another name=, or assign to parameters[{name!r}]"
            )
        return value

    def _get(self, name: str, kind: str, shape: tuple[int, ...]) -> Any:
        if name not in self:
            raise ValueError(f"{name!r} has no values; give them with its link, or call fit")
        if self._kinds[name] != kind:
            raise ValueError(
                f"{name!r} is in use as {self._kinds[name]}, not {kind}; choose another name="
            )
        return _shaped(name, self[name], shape)


def checked(name: str, kind: str, value: Any) -> Any:
    """A density, or our own copy of a table, if it is fit for its kind."""
    if kind == "density":
        if not isinstance(value, GaussianMixture):
            raise TypeError(f"the density {name!r} must be a GaussianMixture, not {value!r}")
        return value
    table = np.array(check_array(f"the table {name!r}", value), np.float64, order="C", ndmin=1)
    if not np.isfinite(table).all():
        raise ValueError(f"the table {name!r} must be finite")
    if kind != "weights" and ((table < 0).any() or not table.any()):
        raise ValueError(f"the table {name!r} must have no negative entry, and some above 0")
    if kind == "conditional":
        totals = table.sum(axis=-1, keepdims=True)
        worst = totals.flat[np.abs(totals - 1).argmax()]
        if abs(worst - 1) > 1e-5:
            raise ValueError(
                f"the table {name!r} must sum to 1 over its last axis, which is the child's, "
                f"but a row sums to {worst:.6g}"
            )
        if abs(worst - 1) > 1e-12:
            table /= totals
    return table


def same(first: Any, second: Any) -> bool:
    return all(map(np.array_equal, _arrays(first), _arrays(second)))


def _shape(value: Any) -> tuple[int, ...]:
    return tuple(value.weights.shape[:1] if isinstance(value, GaussianMixture) else value.shape)


def _shaped(name: str, value: Any, shape: tuple[int, ...]) -> Any:
    if (found := _shape(value)) != shape:
        raise ValueError(
            f"{name!r} has shape {found}, but its link needs {shape}: "
            "an axis for the states of each variable, parents first"
        )
    return value


def _arrays(value: Any) -> list[NDArray[np.float64]]:
    if isinstance(value, GaussianMixture):
        return [value.means, value.covariances, value.weights]
    return [value]
