"""The chain graph of one clip.

activity(t - 1) ------------> activity(t)
   |      |                    |      |
   |   action(b, t - 1) -------|--> action(b, t)
   v      :                    v      :
action(a, t - 1) ----------> action(a, t)          ":" is an undirected link
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._chain_graph import ChainGraph
from .._parameters import Parameters
from .cells import Indices

COUPLINGS = ("mutual", "lagged", "none")
Links: TypeAlias = dict[str, Indices]
"""For each table, the variables of its links, parents first. Activities are numbered first."""


@dataclass(frozen=True)
class Skeleton:
    """How rows and parties follow and hold each other. -1 is none."""

    previous_row: Indices
    previous_party: Indices
    party: Indices
    neighbour: Indices

    def within(self, rows: Indices) -> tuple[Skeleton, Indices]:
        """The part that holds these rising rows, which fill whole frames, and its parties."""
        parties, party = np.unique(self.party[rows], return_inverse=True)
        previous_row, neighbour = (
            _places(to[rows], rows) for to in (self.previous_row, self.neighbour)
        )
        previous_party = _places(self.previous_party[parties], parties)
        return Skeleton(previous_row, previous_party, party, neighbour), parties

    def pairs(self) -> Indices:
        """(n, 2): the rows that are each other's neighbour."""
        rows = np.arange(len(self.party))
        first = (rows < self.neighbour) & (self.neighbour[self.neighbour] == rows)
        return np.column_stack([rows[first], self.neighbour[first]])


def _places(values: Indices, kept: Indices) -> Indices:
    places = np.searchsorted(kept, values).clip(max=len(kept) - 1)
    return np.where(kept[places] == values, places, -1)


def find_links(skeleton: Skeleton, dynamic: bool, coupling: str) -> Links:
    """A subject is linked to one other at most.

    So no chain component has more than two variables, and normalising it stays cheap in a crowd.
    """
    activity = np.arange(len(skeleton.previous_party))
    action = len(activity) + np.arange(len(skeleton.party))
    above, pairs = skeleton.party, skeleton.pairs()
    lasts, goes_on = (
        (skeleton.previous_party >= 0) & dynamic,
        (skeleton.previous_row >= 0) & dynamic,
    )
    links = {
        "first activity": activity[~lasts, None],
        "first action": np.column_stack([above, action])[~goes_on],
    }
    steps = np.column_stack([above, action[skeleton.previous_row], action])
    if coupling == "mutual":
        links["pair"] = np.column_stack([above[pairs[:, 0]], action[pairs]])
    if coupling == "lagged":
        pairs = pairs[goes_on[pairs].all(axis=1)]
        own, other = np.vstack([pairs, pairs[:, ::-1]]).T
        links["next action beside another"] = np.insert(steps[own], 2, steps[other, 1], axis=1)
        goes_on[own] = False
    if dynamic:
        links["next activity"] = np.column_stack([skeleton.previous_party, activity])[lasts]
        links["next action"] = steps[goes_on]
    return links


def build_graph(
    links: Links, skeleton: Skeleton, parameters: Parameters, actions: int, activities: int
) -> ChainGraph:
    """A graph with an "activity" for each party and an "action" for each row.

    Tables that `parameters` lacks start out uniform.
    """
    graph = ChainGraph(parameters)
    graph.add_variables("activity", len(skeleton.previous_party), activities)
    graph.add_variables("action", len(skeleton.party), actions)
    for name, scopes in links.items():
        axes = scopes.shape[1]
        shape = [activities] * axes if "activity" in name else [activities] + [actions] * (axes - 1)
        table = None if name in parameters else np.full(shape, 1 / shape[-1])
        if name == "pair":
            graph.add_potentials(
                scopes[:, 1:], table, given=scopes[:, 0], name=name, symmetric=True
            )
        else:
            graph.add_conditionals(scopes[:, -1], scopes[:, :-1], table, name=name)
    return graph


def labelled_links(links: Links, states: dict[str, Indices]) -> Links:
    """Those whose variables are all labelled."""
    labelled = np.concatenate([states["activity"], states["action"]]) >= 0
    return {name: scopes[labelled[scopes].all(axis=1)] for name, scopes in links.items()}
