"""Subjects' actions and their groups' activities in one chain graph (Zhang, Zeng and Ji, 2011)."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._archive import Arrays, Format, Header
from ..._checks import check_number, check_workers
from ..._files import FilePath
from ..._options import draw_seed
from ..._progress import Advance, part_of, reporting
from .._chain_graph import ChainGraph
from .._parameters import Parameters
from .cells import Floats, in_order
from .graph import COUPLINGS, Links, Skeleton, build_graph, find_links, labelled_links
from .measurement import Measurement
from .observed import Observed
from .result import Activities, gather_groups, group_table, subject_table
from .table import Clip, Layout, is_table, read_clip

MOST_LABELS = 32
BALANCE = {"action": 0.0, "activity": 0.5}
"""How far training evens out the labels. The activities that matter are mostly rare ones."""
_INDEPENDENT = 0.2
"""So many seconds of frames count as one measurement."""
_INFERENCE: dict[str, Any] = {"memory": 2**30, "tolerance": 0.01}
_FORMAT = Format(
    "ActivityModel",
    version=1,
    arrays={
        **Measurement.shapes("action"),
        **Measurement.shapes("activity"),
        "tables": ("float64", ("tables",)),
    },
)


@dataclass(frozen=True)
class _Learnt:
    actions: list[Any]
    activities: list[Any]
    measurements: dict[str, Measurement]
    parameters: Parameters

    def graph(self, links: Links, skeleton: Skeleton) -> ChainGraph:
        counts = len(self.actions), len(self.activities) + 1
        return build_graph(links, skeleton, self.parameters, *counts)


class ActivityModel:
    """Labels each tracked subject's action, and each group's activity, in every frame.

    A clip is a table with a row for each subject in each frame, in any order: a DataFrame, a dict
    of columns, or the path of a CSV file. Only the columns named here are read.

    Parameters
    ----------
    dynamic : bool
        Whether actions and activities are linked through time.
    fps : float
        How many frame numbers pass in a second.
    known_groups : bool
        Whether the tables say who is in a group, also in `predict`, which then only names each
        group's activity. By default it finds the groups too.
    coupling : {"mutual", "lagged", "none"}
        How the actions of two neighbours are linked: by an undirected link, each by a directed
        link from the other's last action, or only through their activity. The last two make the
        model a Bayesian network.
    frame, id : str
        The columns of frame numbers, and of subjects' ids, which are numbers or text.
    box : four str
        The columns of the box.
    box_format : {"cxcywh", "xywh", "xyxy"}
        They hold the centre and the size, the top left corner and the size, or two corners.
    features : sequence of str
        Columns of further numbers that describe a subject.
    action, activity : str
        The columns of labels, which only `fit` reads. A blank action is unlabelled, and a blank
        activity means no group. Without activities, the model learns actions alone.
    members : str
        If there is such a column, a row that lists ids in it is a group's, not a subject's, and
        activities are read from those rows alone.
    group : str
        For `known_groups` without `members`: the column of each subject's group, or blank.
    rng, workers
        As for `ddcore.segment`.
    """

    def __init__(
        self,
        *,
        dynamic: bool = True,
        fps: float = 25.0,
        known_groups: bool = False,
        coupling: str = "mutual",
        frame: str = "frame",
        id: str = "id",
        box: Sequence[str] = ("x", "y", "w", "h"),
        box_format: str = "cxcywh",
        features: Sequence[str] = (),
        action: str = "action",
        activity: str = "activity",
        members: str = "members",
        group: str = "group",
        rng: Any = 0,
        workers: int | None = None,
    ) -> None:
        self._fps = check_number("fps", fps)
        if not 1e-3 <= self._fps <= 1e6:
            raise ValueError(f"fps must be between 0.001 and a million, not {fps}")
        if coupling not in COUPLINGS:
            raise ValueError(f"coupling must be one of {COUPLINGS}, not {coupling!r}")
        if coupling == "lagged" and not dynamic:
            raise ValueError("coupling='lagged' is a link through time, so it needs dynamic=True")
        self._dynamic, self._known_groups = bool(dynamic), bool(known_groups)
        self._coupling, self._seed = coupling, draw_seed(rng)
        self._layout = Layout(
            frame, id, box, box_format, features, action, activity, group, members
        )
        self._learnt: _Learnt | None = None
        self.workers = check_workers(workers)

    @property
    def actions(self) -> list[Any]:
        """The labels of actions, after `fit`."""
        return list(self._fitted().actions)

    @property
    def activities(self) -> list[Any]:
        """The labels of activities, after `fit`."""
        return list(self._fitted().activities)

    @property
    def parameters(self) -> Parameters:
        """The tables of the chain graph, after `fit`."""
        return self._fitted().parameters

    def fit(
        self, tracks: Any, *, progress: bool | Callable[[float], None] = False
    ) -> ActivityModel:
        """Learn from labelled clips. This needs the `fit` extra.

        Parameters
        ----------
        tracks : table or list of tables
            A DataFrame, a dict of columns or the path of a CSV file for each clip, with the
            columns that were named and their labels.
        progress : bool or callable
            As for `ddcore.segment`.

        Returns
        -------
        ActivityModel
            This model.
        """
        clips = [clip for clip in self._read(tracks, labels=True) if len(clip.rows)]
        with reporting(progress) as advance:
            self._learnt = self._learn(clips, advance)
        return self

    def predict(self, tracks: Any) -> Any:
        """Label each frame as is likeliest, given the whole clip.

        Parameters
        ----------
        tracks : table or list of tables
            As for `fit`. Columns of labels are not read.

        Returns
        -------
        Activities
            For a list of tables, a list of them.
        """
        self._fitted()
        found = [self._infer(clip) for clip in self._read(tracks, labels=False)]
        return found[0] if is_table(tracks) else found

    def save(self, path: FilePath) -> None:
        """Write the fitted model to a versioned .npz archive without pickle.

        Parameters
        ----------
        path : str or path
            It is replaced in one step, so it is never left half written.
        """
        learnt = self._fitted()
        layout, tables = learnt.parameters.pack()
        options = {
            "dynamic": self._dynamic,
            "fps": self._fps,
            "known_groups": self._known_groups,
            "coupling": self._coupling,
        }
        header: Header = {"actions": learnt.actions, "activities": learnt.activities}
        arrays = {
            f"{kind}_{name}": array.astype(np.float64)
            for kind, measurement in learnt.measurements.items()
            for name, array in measurement.arrays.items()
        }
        header |= {"options": options | vars(self._layout), "tables": layout}
        _FORMAT.save(path, header, arrays | {"tables": tables})

    @classmethod
    def load(cls, path: FilePath) -> ActivityModel:
        """Read what `save` wrote.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        ActivityModel

        Raises
        ------
        ValueError
            If the file is damaged, holds something else, or is from a later version.
        """

        def build(header: Header, arrays: Arrays) -> ActivityModel:
            actions, activities = header["actions"], header["activities"]
            counts = [len(arrays[f"{kind}_shares"]) for kind in BALANCE]
            finite = all(np.isfinite(array).all() for array in arrays.values())
            if not finite or counts != [len(actions), len(activities) + 1]:
                raise ValueError("it is damaged: its weights are not finite, or miss some labels")
            parameters = Parameters.unpack(header["tables"], arrays.pop("tables"))
            measurements = {kind: Measurement({}) for kind in BALANCE}
            for key, array in arrays.items():
                kind, name = key.split("_", 1)
                measurements[kind].arrays[name] = array
            model = cls(**header["options"])
            model._learnt = _Learnt(actions, activities, measurements, parameters)
            return model

        return _FORMAT.load(path, build)

    def __repr__(self) -> str:
        state = "not fitted"
        if self._learnt:
            state = f"for {len(self.actions)} actions and {len(self.activities)} activities"
        return f"<ActivityModel, {'dynamic' if self._dynamic else 'static'}, {state}>"

    def _fitted(self) -> _Learnt:
        if self._learnt is None:
            raise ValueError("this ActivityModel is not fitted; call fit, or load, first")
        return self._learnt

    def _read(self, tracks: Any, labels: bool) -> list[Clip]:
        options = {"labels": labels, "groups": self._known_groups}
        if is_table(tracks) or not np.iterable(tracks):
            return [read_clip(tracks, self._layout, **options)]
        clips = []
        for index, table in enumerate(tracks):
            try:
                clips.append(read_clip(table, self._layout, **options))
            except (TypeError, ValueError) as error:
                if isinstance(table, str | os.PathLike):
                    raise
                raise type(error)(f"at index {index}: {error}") from None
        return clips

    def _learn(self, clips: list[Clip], advance: Advance) -> _Learnt:
        actions = in_order(label for clip in clips for label in clip.actions.values)
        activities = in_order(
            label for clip in clips if clip.activities for label in clip.activities.values
        )
        for column, labels, least in (
            (self._layout.action, actions, 2),
            (self._layout.activity, activities, int(self._known_groups)),
        ):
            if not least <= len(labels) <= MOST_LABELS:
                raise ValueError(
                    f"the column {column!r} has {len(labels)} different labels; "
                    f"it needs {least} to {MOST_LABELS}"
                )
        observed = [self._observe(clip) for clip in clips]
        states = [each.states(actions, activities) for each in observed]
        measurements = self._fit_measurements(
            observed, states, (len(actions), len(activities) + 1), part_of(advance, 0.1, 0.8)
        )
        learnt = _Learnt(actions, activities, measurements, Parameters())
        graphs, steps = [], 0
        for each, known in zip(observed, states, strict=True):
            links = self._links(each.skeleton)
            labelled = labelled_links(links, known)
            steps += sum(len(labelled[name]) for name in labelled if "next action" in name)
            # A pair with an unlabelled member would keep the other from teaching anything.
            links |= {name: labelled[name] for name in links.keys() & {"pair"}}
            graphs.append(learnt.graph(links, each.skeleton))
        if self._dynamic and not steps:
            raise ValueError(
                "no subject is labelled in two successive rows within a second, so changes "
                "cannot be learnt; label runs of frames, check fps, or use the static model"
            )
        # Where nobody ever had a neighbour, say, that table stays uniform and has no effect.
        ChainGraph.fit_together(
            graphs,
            states,
            keep_unseen=True,
            rng=self._seed,
            workers=self.workers,
            progress=part_of(advance, 0.8, 1),
        )
        return learnt

    def _observe(self, clip: Clip) -> Observed:
        return Observed(clip, self._fps, self._known_groups)

    def _fit_measurements(
        self,
        observed: list[Observed],
        states: list[dict[str, Any]],
        counts: tuple[int, int],
        advance: Advance,
    ) -> dict[str, Measurement]:
        # Frames are many but alike, so it is the tracks that set the regularisation.
        examples = sum(int(each.tracks.track[-1]) + 1 for each in observed)
        measurements = {}
        for index, (kind, balance) in enumerate(BALANCE.items()):
            rows = np.vstack([each.features[kind] for each in observed])
            targets = np.concatenate([each[kind] for each in states])
            if kind == "activity" and self._known_groups:
                targets[targets == 0] = -1
            measurements[kind] = Measurement.fit(
                rows,
                targets,
                counts[index],
                balance=balance,
                examples=examples,
                seed=self._seed,
                advance=part_of(advance, index / 2, (index + 1) / 2),
            )
        return measurements

    def _links(self, skeleton: Skeleton) -> Links:
        return find_links(skeleton, self._dynamic, self._coupling)

    def _likelihoods(self, observed: Observed) -> dict[str, Floats]:
        weights = np.minimum(observed.tracks.steps / _INDEPENDENT, 1)
        of_kind = {"action": weights, "activity": weights[observed.parties.leads]}
        likelihoods = {
            kind: measurement.likelihoods(
                observed.features[kind], of_kind[kind] if self._dynamic else None
            )
            for kind, measurement in self._fitted().measurements.items()
        }
        if observed.grouped is not None:
            likelihoods["activity"][observed.grouped, 0] = 0
            likelihoods["activity"][~observed.grouped, 1:] = 0
        return likelihoods

    def _infer(self, clip: Clip) -> Activities:
        learnt, count = self._fitted(), len(clip.rows)
        # A graph adds the tables that training never needed, which must not change the model.
        learnt = replace(learnt, parameters=learnt.parameters._copy())
        labels = [None, *learnt.activities]
        action, activity = np.zeros((count, len(learnt.actions))), np.zeros((count, len(labels)))
        groups, method, converged = np.zeros(0, np.intp), "exact", True
        if count:
            observed = self._observe(clip)
            likelihoods = self._likelihoods(observed)
            for rows, own in observed.stretches():
                part, parties = observed.skeleton.within(rows)
                evidence = {
                    "action": likelihoods["action"][rows],
                    "activity": likelihoods["activity"][parties],
                }
                graph = learnt.graph(self._links(part), part)
                found = graph.marginals(likelihoods=evidence, workers=self.workers, **_INFERENCE)
                action[rows[own]] = found["action"][own]
                activity[rows[own]] = found["activity"][part.party[own]]
                method = found.method if method == "exact" else method
                converged &= found.converged
            groups = gather_groups(
                observed.parties, activity[observed.parties.leads].argmax(axis=1)
            )
        return Activities(
            subject_table(clip, action=(learnt.actions, action), activity=(labels, activity)),
            group_table(clip, groups, labels, activity, self._known_groups),
            self.actions,
            self.activities,
            method,
            converged,
        )
