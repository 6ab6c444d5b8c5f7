"""Factor graphs, chain graphs and activities."""

from functools import partial
from operator import methodcaller

import numpy as np

from benches import problems
from benches.survey.call import ONCE, Call, Fresh, Sizes, saving, tenfold
from benches.survey.inputs import kept, stored
from ddcore.graphical import ActivityModel, ChainGraph, FactorGraph, GaussianMixture, Parameters

VARIABLES, CELLS = tenfold("variables", 900), tenfold("variables", 100)
EXAMPLES = tenfold("examples of 50 variables", 1000)
POINTS, ROWS = tenfold("points", 10_000), Sizes("rows of tracks", (3000, 30_000))
COLUMNS = {"action": "movement", "activity": "context"}


def chains(case):
    return problems.tied_chains(case.amount // 3)


def grid(case):
    return problems.spin_glass(case.side, 0.3)


@stored(".uai")
def chains_file(case, path):
    chains(case).write_uai(path)


@stored(".uai")
def grid_file(case, path):
    grid(case).write_uai(path)


def text_of(file):
    return lambda case: {"uai": np.fromfile(file(case), np.uint8)}


def asking(model, method):
    return lambda case: getattr(model(case), method)


def one_at_a_time(case):
    def build():
        graph, table = FactorGraph(np.full(case.amount, 2)), np.ones((2, 2))
        for variable in range(1, case.amount):
            graph.add_factor((variable - 1, variable), table)
        return [graph.factor(index) for index in range(graph.n_factors)]

    return build


def observing(case):
    graph, some = chains(case), np.arange(0, case.amount, 10)

    def observe():
        own = graph.copy()
        own.observe(some, np.zeros_like(some))
        own.forget(some)

    return observe


def network():
    return problems.bayesian_network(problems.families())


@kept
def examples(case):
    return network().sample(case.amount)


def lattice(case):
    return problems.lattice(case.side)


@kept
def lattice_examples(case):
    return lattice(case).sample(10)


def sequence(length, parameters=None):
    """A hidden Markov model."""
    graph = ChainGraph(parameters)
    cells = graph.add_variables("cell", length)
    graph.add_conditionals(cells[1:], cells[:-1], [[0.9, 0.1], [0.1, 0.9]], name="next")
    graph.add_measurement("level", "cell", GaussianMixture([0, 2], [1, 1]))
    return graph


def readings(length):
    cells = np.arange(length) // 20 % 2
    return {"cell": cells, "level": np.random.default_rng(0).normal(2.0 * cells)}


def on_sequence(method):
    def prepare(case):
        evidence = {"level": readings(case.amount)["level"]}
        return Fresh(partial(sequence, case.amount), methodcaller(method, evidence))

    return prepare


def fitting_together(case):
    shared, lengths = Parameters(), [case.amount // 10] * 10
    graphs = [sequence(length, shared) for length in lengths]
    return partial(ChainGraph.fit_together, graphs, list(map(readings, lengths)))


def by_hand(case):
    def build():
        graph = ChainGraph()
        for index in range(case.amount):
            graph.add_variable(f"v{index}")
            if index % 2:
                graph.add_potential([f"v{index - 1}", f"v{index}"], np.ones((2, 2)))
            elif index:
                graph.add_conditional(f"v{index}", f"v{index - 1}", np.full((2, 2), 0.5))
        return graph.factorisation()

    return build


def densities(case):
    rng = np.random.default_rng(0)
    model = GaussianMixture(rng.normal(size=(4, 3)), np.tile(np.eye(3), (4, 1, 1)))
    return lambda: model.logs(model.sample(np.arange(case.amount) % 4, rng))


def packing(case):
    parameters = network().parameters
    again = saving(parameters, case)
    return lambda: (again(), Parameters.unpack(*parameters.pack()))


def clips(case):
    """As many of CAVIAR's clips as have about that many rows."""
    return sorted((case.shared / "data" / "caviar").glob("*.csv"))[4:][: round(case.amount / 1750)]


@kept
def activity_model(case):
    return ActivityModel(**COLUMNS).fit(clips(case))


def fitted_activities(case):
    return activity_model(case.of(ROWS.amounts[0]))


def timeline(case):
    found = fitted_activities(case).predict(clips(case.of(1750))[0])
    return lambda: found.timeline().savefig(case.output("out.png"))


CALLS = [
    Call("FactorGraph.add_factors", lambda case: partial(chains, case), VARIABLES),
    Call("FactorGraph.add_factor, .factor (one at a time)", one_at_a_time, CELLS),
    Call("FactorGraph.copy, .observe, .forget", observing, VARIABLES),
    Call(
        "FactorGraph.log_score",
        lambda case: partial(chains(case).log_score, np.zeros(case.amount, int)),
        VARIABLES,
    ),
    Call(
        "FactorGraph.write_uai",
        lambda case: partial(chains(case).write_uai, case.output("out.uai")),
        VARIABLES,
    ),
    Call(
        "FactorGraph.read_uai",
        lambda case: partial(FactorGraph.read_uai, chains_file(case)),
        VARIABLES,
        rust=text_of(chains_file),
    ),
    Call(
        "FactorGraph.marginals (tied chains)",
        asking(chains, "marginals"),
        VARIABLES,
        peer="junction_tree",
        rust=text_of(chains_file),
    ),
    Call("FactorGraph.map (tied chains)", asking(chains, "map"), VARIABLES),
    Call("FactorGraph.log_partition (tied chains)", asking(chains, "log_partition"), VARIABLES),
    Call(
        "FactorGraph.marginals (grid)",
        asking(grid, "marginals"),
        VARIABLES,
        rust=text_of(grid_file),
    ),
    Call("FactorGraph.map (grid)", asking(grid, "map"), VARIABLES),
    Call(
        "ChainGraph.add_variable, .add_conditional, .add_potential, .factorisation", by_hand, CELLS
    ),
    Call(
        "ChainGraph.add_variables, .add_conditionals, .add_measurement",
        lambda case: partial(sequence, case.amount),
        VARIABLES,
    ),
    Call("ChainGraph.add_potentials", lambda case: partial(lattice, case), VARIABLES),
    Call(
        "ChainGraph.sample (directed)",
        lambda case: partial(network().sample, case.amount),
        EXAMPLES,
        peer="draw_examples",
    ),
    Call(
        "ChainGraph.fit (directed)",
        lambda case: partial(network().fit, examples(case)),
        EXAMPLES,
        peer="learn_tables",
    ),
    Call("ChainGraph.log_prob", lambda case: partial(network().log_prob, examples(case)), EXAMPLES),
    Call("ChainGraph.sample (10 lattices)", lambda case: partial(lattice(case).sample, 10), CELLS),
    Call(
        "ChainGraph.fit (10 lattices)",
        lambda case: partial(lattice(case).fit, lattice_examples(case)),
        CELLS,
    ),
    Call("ChainGraph.fit_together", fitting_together, VARIABLES),
    Call("ChainGraph.marginals (sequence)", on_sequence("marginals"), VARIABLES),
    Call("ChainGraph.map (sequence)", on_sequence("map"), VARIABLES),
    Call("ChainGraph.to_factor_graph", on_sequence("to_factor_graph"), VARIABLES),
    Call("ChainGraph.save, .load", lambda case: saving(lattice(case), case), VARIABLES),
    Call("Parameters.save, .load, .pack, .unpack", packing, ONCE),
    Call("GaussianMixture.sample, .logs", densities, POINTS),
    Call(
        "ActivityModel.fit", lambda case: partial(ActivityModel(**COLUMNS).fit, clips(case)), ROWS
    ),
    Call(
        "ActivityModel.predict",
        lambda case: partial(fitted_activities(case).predict, clips(case)),
        ROWS,
    ),
    Call("ActivityModel.save, .load", lambda case: saving(fitted_activities(case), case), ONCE),
    Call("Activities.timeline (as PNG)", timeline, ONCE),
]
