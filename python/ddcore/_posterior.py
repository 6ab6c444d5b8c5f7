"""The posterior over partitions of an image's atoms, to evaluate and to draw from."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import as_ids, check_array, check_count
from ._options import ModelOptions, check_inputs, draw_seed, shows_model_options
from ._segmentation import read_only

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Posterior:
    """The distribution over partitions of an image's atoms into connected regions.

    A partition may be given as a row of `sample` (A + 1 labels, the first ignored),
    as one label for each of the A atoms, or as a label image that is constant on
    every atom. Any integers serve as labels.

    Parameters
    ----------
    image : array_like
        As for `segment`.
    **options
        Those of `segment` but `effort`, `rng` and `progress`. `atoms` gives your own atoms.
        By default `models` leaves out "mixture", whose parameters cannot be integrated out.

    Examples
    --------
    >>> import numpy as np
    >>> posterior = Posterior(np.eye(3), atoms=np.arange(9).reshape(3, 3))
    >>> draws = posterior.sample(100, rng=1)
    >>> draws[-1][posterior.atoms].shape
    (3, 3)
    """

    @shows_model_options
    def __init__(self, image: ArrayLike, **options: Unpack[ModelOptions]) -> None:
        self._core = check_inputs(image, **options).posterior(exact=True)

    @cached_property
    def atoms(self) -> NDArray[np.int32]:
        """(H, W), read-only: each pixel's atom, from 1 to A, or 0 where it is masked."""
        return read_only(self._core.atoms())

    @property
    def n_atoms(self) -> int:
        """The number of atoms, A."""
        return self._core.n_atoms

    def log_prob(self, labels: ArrayLike) -> float:
        """The log posterior of a partition, up to a constant.

        Models and their parameters are integrated out exactly, so this raises
        ValueError with "mixture". It is -inf if a region is not connected.

        Parameters
        ----------
        labels : array_like of int
            The partition, in any of the forms that `Posterior` describes.
        """
        return self._core.log_prob(self._label_atoms("labels", labels))

    def sample(
        self, n: int, *, rng: Any, thin: int = 1, init: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """Draw partitions from a Markov chain whose stationary distribution is this one.

        Parameters
        ----------
        n : int
            The number of draws.
        rng
            Whatever `numpy.random.default_rng` takes.
        thin : int
            The number of sweeps from one draw to the next.
        init : array_like, optional
            The partition that the chain starts from.

        Returns
        -------
        (n, A + 1) int32 array
            Column 0 is 0, so that ``draws[i][self.atoms]`` is a label image.
        """
        start = None if init is None else self._label_atoms("init", init)
        return self._core.sample(
            check_count("n", n, least=0), check_count("thin", thin), start, draw_seed(rng)
        )

    def __repr__(self) -> str:
        return f"<Posterior over {self.n_atoms} atoms>"

    def _label_atoms(self, name: str, partition: ArrayLike) -> NDArray[np.uint32]:
        labels, count = check_array(name, partition, "biu"), self.n_atoms
        if labels.shape in ((count,), (count + 1,)):
            return as_ids(labels[len(labels) - count :])
        if labels.shape != self.atoms.shape:
            raise ValueError(
                f"{name} has shape {labels.shape}; it must be a label image {self.atoms.shape}, "
                f"a draw ({count + 1},), or one label an atom ({count},)"
            )
        by_atom = np.zeros(count + 1, labels.dtype)
        by_atom[self.atoms] = labels
        if len(cut := self.atoms[(by_atom[self.atoms] != labels) & (self.atoms > 0)]):
            raise ValueError(
                f"{name} cuts through atom {cut[0]}; it must be constant on each of "
                "Posterior.atoms, or be given as atoms= when the Posterior is made"
            )
        return as_ids(by_atom[1:])
