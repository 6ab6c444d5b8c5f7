"""Inference on factor graphs, against enumeration."""

import copy
import itertools
import json
import pickle

import numpy as np
import pytest

from ddcore.diverse import PottsModel
from ddcore.graphical import FactorGraph
from helpers import run_python


def random_graph(rng, spread=1.0, zeros=0.0, tree=False):
    counts = rng.integers(1, 4, rng.integers(1, 9)) if rng.random() < 0.6 else np.full(8, 2)
    graph, scopes = FactorGraph(counts), [[v] for v in range(len(counts))]
    if tree:
        start = 1
        while start < len(counts):
            end = min(len(counts), start + rng.integers(1, 4))
            scopes.append(rng.permutation([rng.integers(start), *range(start, end)]))
            start = end
    else:
        scopes += [rng.permutation(len(counts))[: rng.integers(5)] for _ in range(8)]
    for scope in scopes:
        logs = np.array(rng.normal(0, spread, counts[scope]))
        logs[rng.random(logs.shape) < zeros] = -np.inf
        if spread < 100 and rng.random() < 0.5:
            graph.add_factor(scope, np.exp(logs))
        else:
            graph.add_factor(scope, logs, log=True)
    for variable in np.flatnonzero(rng.random(len(counts)) < 0.15):
        graph.observe(variable, rng.integers(counts[variable]))
    return graph


def enumerate_logs(graph):
    states = np.indices(graph.cardinalities)
    logs = np.zeros(graph.cardinalities)
    for index in range(graph.n_factors):
        scope, table = graph.factor(index, log=True)
        logs += table[tuple(states[list(scope)])]
    for variable, state in graph.evidence.items():
        logs[states[variable] != state] = -np.inf
    return logs


@pytest.mark.parametrize("method", ["exact", "loopy"])
@pytest.mark.parametrize("zeros", [0, 0.15])
@pytest.mark.parametrize("spread", [1, 60, 1e4])
def test_matches_enumeration(method, zeros, spread):
    rng = np.random.default_rng(0)
    for _ in range(60):
        graph = random_graph(rng, spread, zeros, tree=method == "loopy")
        logs, options = enumerate_logs(graph), {"method": method, "workers": 1}
        if logs.max() == -np.inf:
            for query in (graph.marginals, graph.map, graph.log_partition):
                with pytest.raises(ValueError, match="evidence is impossible"):
                    query(**options)
            continue
        log_total = np.logaddexp.reduce(logs.ravel())
        joint, axes = np.exp(logs - log_total), range(graph.n_variables)
        marginals = graph.marginals(factors=True, **options)
        assert (marginals.method, marginals.converged) == (method, True)
        scopes = [[v] for v in axes] + [
            graph.factor(f, log=True)[0] for f in range(graph.n_factors)
        ]
        for scope, found in zip(scopes, marginals + marginals.factors, strict=True):
            assert np.abs(found - np.einsum(joint, axes, scope)).max() < 1e-5
        assert graph.log_partition(**options) == pytest.approx(log_total, abs=1e-5)
        best = graph.map(**options)
        assert logs[tuple(best)] == pytest.approx(logs.max()) == best.log_score


def grid(height, width, coupling=0.3):
    rng, sites = np.random.default_rng(0), np.arange(height * width).reshape(height, width)
    graph = FactorGraph(np.full(sites.size, 2))
    graph.add_factors(sites.ravel(), rng.uniform(-1, 1, (sites.size, 2)), log=True)
    for lines in (sites, sites.T):
        pairs = np.c_[lines[:-1].ravel(), lines[1:].ravel()]
        graph.add_factors(pairs, coupling * np.eye(2), log=True)
    return graph


def test_results_are_plain_types_that_say_what_ran():
    graph = grid(3, 3)
    results = graph.marginals(), graph.map(), graph.log_partition()
    for marginals, best, total in (results, pickle.loads(pickle.dumps(results))):
        assert isinstance(marginals, list)
        assert (best.dtype, type(best + 1), type(best.sum())) == (np.int32, np.ndarray, np.int64)
        assert json.loads(json.dumps(total)) == marginals.log_partition
        assert best.log_score == graph.log_score(best)
        for result in (marginals, best, total):
            assert (result.method, result.converged, result.iterations) == ("exact", True, 0)


def test_auto_is_loopy_only_where_a_tree_does_not_fit():
    assert grid(1000, 4).marginals().method == "exact"
    assert grid(80, 80).marginals().method == "loopy"
    exact, loopy = grid(9, 9).marginals(), grid(9, 9).marginals(memory=1000)
    assert (exact.method, loopy.method, loopy.converged) == ("exact", "loopy", True)
    assert 0 < np.abs(np.array(exact) - loopy).max() < 1e-3
    assert loopy.log_partition == pytest.approx(exact.log_partition, abs=0.03)
    with pytest.raises(ValueError, match=r"needs over \d+ bytes"):
        grid(80, 80).map(method="exact")


def test_running_out_of_sweeps_is_reported():
    found = grid(9, 9).marginals(method="loopy", iterations=2)
    assert (found.converged, found.iterations) == (False, 2)


def test_a_variable_with_thousands_of_neighbours():
    graph, leaves = FactorGraph([2] * 20_001), np.arange(1, 20_001)
    graph.add_factors(np.c_[np.zeros_like(leaves), leaves], [[2, 1], [1, 2]])
    graph.add_factors(leaves[:-1], np.where(leaves[:-1, None] <= 10_000, [1, 0.1], [0.1, 1]))
    for method in ("exact", "loopy"):
        assert graph.marginals(method=method)[0] == pytest.approx([2.1 / 3.3, 1.2 / 3.3], abs=1e-5)


@pytest.mark.parametrize("method", ["exact", "loopy"])
def test_a_loop_of_constraints_that_nothing_satisfies(method):
    graph = FactorGraph([2] * 5)
    graph.add_factors([[v, (v + 1) % 5] for v in range(5)], 1 - np.eye(2))
    for query in (graph.marginals, graph.map, graph.log_partition):
        with pytest.raises(ValueError, match="impossible"):
            query(method=method)


def test_copies_keep_evidence_and_shared_tables_and_are_independent():
    graph = FactorGraph([30] * 100)
    graph.add_factors([[v, v + 1] for v in range(99)], 1 + 99 * np.eye(30))
    graph.observe({0: 7})
    assert len(pickle.dumps(graph)) < 2 * 8 * 30 * 30
    for other in (graph.copy(), copy.deepcopy(graph), pickle.loads(pickle.dumps(graph))):
        assert other.map().tolist() == [7] * 100
        other.forget()
        other.add_factor(0, np.ones(30))
        assert (other.evidence, graph.evidence, graph.n_factors) == ({}, {0: 7}, 99)


def test_a_graph_without_variables():
    graph = FactorGraph([])
    graph.add_factor([], 3.0)
    assert (graph.marginals(), graph.map().shape) == ([], (0,))
    assert graph.log_partition() == pytest.approx(np.log(3))


@pytest.mark.parametrize("weights", [0.5, [0.2, 1.0, 0.7]])
def test_a_potts_model_gives_its_boltzmann_distribution(weights):
    model = PottsModel([[0, 1, np.inf], [2, 0, 1], [0, 0.5, 0]], [[0, 1], [1, 2], [2, 0]], weights)
    energies = model.energy(list(itertools.product(range(3), repeat=3))).reshape(3, 3, 3)
    assert np.allclose(enumerate_logs(model.to_factor_graph(temperature=2)), -energies / 2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda g: FactorGraph([2, 0]), ValueError, "at least 1"),
        (lambda g: FactorGraph([2.5]), TypeError, "cardinalities must be"),
        (lambda g: FactorGraph([2**28] * 2), ValueError, "over 2..28 states"),
        (lambda g: g.add_factor([0, 3], np.ones(4)), ValueError, "variables holds 3"),
        (lambda g: g.add_factor([0, 0], np.ones(4)), ValueError, "appears twice"),
        (lambda g: g.add_factor([0, 2], np.ones((3, 2))), ValueError, r"need \(2, 3\)"),
        (lambda g: g.add_factor(0, [1, -1]), ValueError, "not negative"),
        (lambda g: g.add_factor(0, [1, np.inf], log=True), ValueError, "log-potentials"),
        (lambda g: g.add_factors([0, 1], [[1, 1], [np.nan, 1]]), ValueError, "holds NaN"),
        (lambda g: g.add_factors([0, 2], [1, 1]), ValueError, "a call of its own"),
        (lambda g: g.observe([0, 1], [0, 2]), ValueError, "variable 1 has no state 2"),
        (lambda g: g.observe(0), TypeError, "needs states"),
        (lambda g: g.factor(0), ValueError, "has 0 factors"),
        (lambda g: g.log_score([0, 0]), ValueError, "labeling has shape"),
        (lambda g: g.marginals(method="fast"), ValueError, "method must be"),
        (lambda g: g.map(damping=1), ValueError, "damping must be under 1"),
        (lambda g: g.log_partition(memory=-1), ValueError, "memory must be"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, error, message):
    graph = FactorGraph([2, 2, 3])
    with pytest.raises(error, match=message):
        call(graph)
    assert (graph.n_factors, graph.evidence) == (0, {})


def test_ctrl_c_ends_inference():
    # Frustrated couplings never settle, so only the signal can end the call.
    script = """
import signal, threading, numpy as np, ddcore
signal.signal(signal.SIGINT, signal.default_int_handler)
graph, rng = ddcore.graphical.FactorGraph([2] * 400), np.random.default_rng(0)
pairs = [(site, site + step) for step in (1, 20) for site in range(400 - step)]
couplings = rng.normal(0, 3, (len(pairs), 1, 1)) * [[1, -1], [-1, 1]]
graph.add_factors(pairs, couplings + rng.normal(0, 0.1, couplings.shape), log=True)
try:
    threading.Timer(0.05, signal.raise_signal, (signal.SIGINT,)).start()
    graph.marginals(method="loopy", iterations=10**9, damping=0, tolerance=0)
except KeyboardInterrupt:
    print(graph.marginals(method="loopy", iterations=1000, damping=0).converged)
"""
    assert run_python("-c", script) == "False"
