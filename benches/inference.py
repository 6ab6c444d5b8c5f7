"""Marginals of the UAI 2014 instances beside pyAgrum and PGMax.

Each peer runs in a process of its own, under limits. Times leave out reading the file, building a
peer's model, and JAX's compilation. The peers come with the extra `bench-inference`.
"""

import multiprocessing
import resource
import types
from collections import defaultdict

import numpy as np

from benches.report import best_of, table
from ddcore.graphical import FactorGraph

SECONDS = 60
BYTES = 12 * 2**30
EXACT, CLOSE = 1e-4, 5e-3
SWEEPS = (1, 2, 3, 5, 10, 20, 50, 200)


def read_marginals(path):
    """The probabilities in a .MAR file, an array for each variable."""
    words, rows = iter(path.read_text().split()[2:]), []
    for count in words:
        rows.append(np.array([next(words) for _ in range(int(count))], float))
    return rows


def error(found, truth):
    """The mean over variables of the mean absolute error of their states' probabilities."""
    return np.mean([np.abs(a - b).mean() for a, b in zip(found, truth, strict=True)])


def factors(graph):
    return (graph.factor(index) for index in range(graph.n_factors))


def pyagrum_solver(graph):
    """A function that gives the marginals by pyAgrum's junction tree."""
    import pyagrum.markov_random_field as gum

    # It takes one factor for each set of variables.
    merged = defaultdict(lambda: 1.0)
    for scope, potentials in factors(graph):
        merged[tuple(sorted(scope))] *= potentials.transpose(np.argsort(scope))
    model = gum.MarkovRandomField()
    for variable, count in enumerate(graph.cardinalities.tolist()):
        model.add(gum.RangeVariable(f"v{variable}", "", 0, count - 1))
    model.beginTopologyTransformation()
    for scope, potentials in merged.items():
        tensor = gum.Tensor()
        # Its first variable changes fastest.
        for variable in reversed(scope):
            tensor.add(model.variable(variable))
        # It multiplies plain numbers, so scaling keeps it from overflow.
        tensor.fillWith((potentials / potentials.max()).ravel().tolist())
        model.addFactor(tensor)
    model.endTopologyTransformation()

    def solve():
        engine = gum.ShaferShenoyMRFInference(model)
        engine.setEvidence(graph.evidence)
        engine.makeInference()
        return [np.array(engine.posterior(v).tolist()) for v in range(graph.n_variables)]

    return solve


def pyagrum(graph, truth):
    """[(error, time)] of its junction tree."""
    resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
    found, time = best_of(pyagrum_solver(graph))
    return [(error(found, truth), time)]


def pgmax(graph, truth):
    """[(error, time)] of its belief propagation, for each number of sweeps and damping."""
    import jax
    import jax.extend
    from pgmax import fgraph, fgroup, infer, vgroup

    # It still looks for this where older versions of JAX had it.
    jax.lib.xla_bridge = types.SimpleNamespace(get_backend=jax.extend.backend.get_backend)
    (count,) = set(graph.cardinalities.tolist())
    variables = vgroup.NDVarArray(num_states=count, shape=(graph.n_variables,))
    model, groups = fgraph.FactorGraph(variable_groups=variables), defaultdict(dict)
    unary = np.zeros((graph.n_variables, count))
    for scope, potentials in factors(graph):
        logs = np.log(np.maximum(potentials, 1e-30))
        if len(scope) == 1:
            unary[scope] += logs
        else:
            group, key = groups[len(scope)], tuple(sorted(scope))
            group[key] = group.get(key, 0) + logs.transpose(np.argsort(scope)).ravel()
    for variable, state in graph.evidence.items():
        unary[variable, np.arange(count) != state] -= 100
    for arity, group in groups.items():
        scopes = [[variables[v] for v in scope] for scope in group]
        states = np.indices([count] * arity).reshape(arity, -1).T
        model.add_factors(fgroup.EnumFactorGroup(scopes, states, np.array([*group.values()])))
    engine, outcomes = infer.BP(model.bp_state, temperature=1.0), []
    start = engine.init(evidence_updates={variables: unary})

    def solve(arrays, sweeps, damping):
        arrays = engine.run(arrays, num_iters=sweeps, damping=damping)
        return infer.get_marginals(engine.get_beliefs(arrays))[variables]

    def run(*settings):
        return np.asarray(compiled(start, *settings))

    compiled = jax.jit(solve, static_argnums=1)
    for sweeps in SWEEPS:
        for damping in (0.0, 0.5):
            run(sweeps, damping)
            found, time = best_of(run, sweeps, damping)
            outcomes.append((error(found, truth), time))
        if min(outcomes)[0] <= CLOSE:
            break
    return outcomes


def guarded(peer, *arguments):
    """A peer's outcomes, and the reason if it has none."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(peer, arguments).get(SECONDS), ""
        except multiprocessing.TimeoutError:
            return [], f"over {SECONDS} s"
        except Exception as failure:
            # pyAgrum reports a lack of memory as a plain Exception.
            if "bad_alloc" not in str(failure):
                raise
            return [], f"over {BYTES >> 30} GiB"


def beside_peers(shared):
    exact, close = [], []
    for path in sorted((shared / "data" / "uai").glob("*.uai")):
        graph = FactorGraph.read_uai(path, path.with_suffix(".uai.evid"))
        truth = read_marginals(path.with_suffix(".uai.MAR"))
        found, time = best_of(graph.marginals)
        peers = [guarded(peer, graph, truth) for peer in (pyagrum, pgmax)]
        outcomes = [outcome for found_by_peer, _ in peers for outcome in found_by_peer]
        cells = [why or "{:.1e} in {:.1f} ms".format(*min(runs)) for runs, why in peers]
        ours = [found.method, f"{error(found, truth):.0e} in {time:.1f} ms"]
        loopy = f"{error(graph.marginals(method='loopy'), truth):.4f}"
        exact.append([path.stem, *ours, *cells, lead(time, outcomes, EXACT), loopy])
        for sweeps in SWEEPS:
            found, time = best_of(graph.marginals, method="loopy", iterations=sweeps, workers=1)
            if error(found, truth) <= CLOSE:
                ours = f"{error(found, truth):.4f} in {time:.2f} ms"
                close.append([path.stem, ours, lead(time, outcomes, CLOSE)])
                break
    header = ["instance", "ran", "ddcore", "pyAgrum", "PGMax at its best", "times faster", "loopy"]
    table(f"Default settings, against the faster peer with an error under {EXACT}", header, exact)
    title = f"Belief propagation, each with the fewest sweeps that give an error under {CLOSE}"
    table(title, ["instance", "ddcore", "times faster"], close)


def lead(time, outcomes, limit):
    times = [peer_time for peer_error, peer_time in outcomes if peer_error <= limit]
    return f"{min(times) / time:.1f}" if times else "no peer gets there"
