"""`ActivityModel` on CAVIAR, beside two dynamic Bayesian networks and a random forest."""

import time

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

from benches.report import table
from ddcore.graphical import ActivityModel
from ddcore.graphical._activity.measurement import drawn_rows
from ddcore.graphical._activity.model import BALANCE

FOLDS = 7
COLUMNS = {"action": "movement", "activity": "context"}
DYNAMIC = "chain graph, dynamic"
GRAPHS = {
    DYNAMIC: {},
    "chain graph, static": {"dynamic": False},
    "dynamic Bayesian network, subjects unlinked": {"coupling": "none"},
    "dynamic Bayesian network, coupled through time": {"coupling": "lagged"},
}
FORESTS = {"random forest": False, "random forest, activities evened out as ours are": True}
PROTOCOLS = {"groups found": False, "groups given": True}
_GROWN = {}
"""Forests and their times. That for actions is slow to grow, and the same in every comparison."""


class Data:
    """The clips with their features and true states, under one protocol."""

    def __init__(self, shared, known_groups):
        self.files = sorted((shared / "data" / "caviar").glob("*.csv"))
        self.options = {**COLUMNS, "known_groups": known_groups, "workers": 1}
        self.reader = ActivityModel(**self.options)
        self.clips = self.reader._read(self.files, labels=True)
        self.actions = sorted({label for clip in self.clips for label in clip.actions.values})
        self.activities = sorted({label for clip in self.clips for label in clip.activities.values})
        self.truth = [
            np.stack([clip.actions.among(self.actions), clip.activities.among(self.activities) + 1])
            for clip in self.clips
        ]
        # Given groups count once a frame. Otherwise every subject's row counts.
        self.scored = [np.arange(len(clip.rows)) for clip in self.clips]
        if known_groups:
            observed = map(self.reader._observe, self.clips)
            self.scored = [each.parties.leads[each.grouped] for each in observed]

    def accuracy(self, found, clips):
        return np.concatenate([found[i][0] == self.truth[i][0] for i in clips]).mean()

    def f1(self, found, clips):
        """Of each context in these clips. "No group" is no class, but its errors count."""
        true, given = (
            np.concatenate([states[i][1][self.scored[i]] for i in clips])
            for states in (self.truth, found)
        )
        return f1_score(true, given, labels=np.unique(true[true > 0]), average=None)


def fit_graph(data, train, options):
    model = ActivityModel(**data.options, **options).fit([data.files[i] for i in train])

    def predict(index):
        subjects = model.predict(data.files[index]).subjects
        order = np.searchsorted(subjects["row"], data.clips[index].rows)
        labels = {"action": data.actions, "activity": [None, *data.activities]}
        return [list(map(labels[kind].index, subjects[kind][order])) for kind in labels]

    return predict, 0.0


def fit_forests(data, train, evened):
    """scikit-learn's default forest, for each kind of variable, on the same files and features."""
    reader, forests, spared = data.reader, {}, 0.0
    observed = list(map(reader._observe, reader._read([data.files[i] for i in train], True)))
    states = [each.states(data.actions, data.activities) for each in observed]
    for kind in COLUMNS:
        rows = np.vstack([each.features[kind] for each in observed])
        targets = np.concatenate([each[kind] for each in states])
        kept = np.flatnonzero(targets >= int(kind == "activity" and data.options["known_groups"]))
        kept = kept[drawn_rows(targets[kept], BALANCE[kind] * evened, 0)]
        key = hash((rows[kept].tobytes(), targets[kept].tobytes()))
        if key in _GROWN:
            spared += _GROWN[key][1]
        else:
            start = time.process_time()
            forest = RandomForestClassifier(random_state=0).fit(rows[kept], targets[kept])
            _GROWN[key] = forest, time.process_time() - start
        forests[kind] = _GROWN[key][0]

    def predict(index):
        seen = reader._observe(*reader._read(data.files[index], False))
        action, activity = (forests[kind].predict(seen.features[kind]) for kind in COLUMNS)
        return action, activity[seen.parties.of_row]

    return predict, spared


def cross_validate(data, fit, options):
    """Each clip's states from a model that never saw it, and the CPU seconds spent."""
    count, found, fitting, predicting = len(data.files), {}, 0.0, 0.0
    for fold in range(FOLDS):
        start = time.process_time()
        predict, spared = fit(data, [i for i in range(count) if i % FOLDS != fold], options)
        fitted = time.process_time()
        found |= {i: np.array(predict(i)) for i in range(fold, count, FOLDS)}
        fitting += fitted - start + spared
        predicting += time.process_time() - fitted
    return found, fitting / FOLDS, predicting


def accuracy(shared, brief=False):
    methods = {
        name: (fit_graph, options)
        for name, options in GRAPHS.items()
        if not (brief and "coupling" in options)
    }
    methods |= {name: (fit_forests, evened) for name, evened in FORESTS.items()}
    for protocol, known_groups in PROTOCOLS.items():
        data = Data(shared, known_groups)
        runs = {name: cross_validate(data, *method) for name, method in methods.items()}
        report(f"CAVIAR, {FOLDS} folds of clips, {protocol}", data, runs)


def report(title, data, runs):
    clips = np.arange(len(data.files))
    resamples = np.random.default_rng(0).choice(clips, (200, len(clips)))
    size = sum(len(clip.rows) for clip in data.clips)
    rows, spreads, best = [], [], None
    for name, (found, fitting, predicting) in runs.items():
        f1 = data.f1(found, clips)
        rows.append(
            [
                name,
                f"{data.accuracy(found, clips):.1%}",
                f"{f1.mean():.3f}",
                *(f"{value:.2f}" for value in f1),
                f"{fitting:.1f}",
                f"{1e6 * predicting / size:.0f}",
            ]
        )
        by_clip = np.array([data.accuracy(found, [i]) for i in clips])
        drawn = np.array(
            [[100 * data.accuracy(found, s), data.f1(found, s).mean()] for s in resamples]
        )
        best = best or (by_clip, drawn)
        low, high = np.percentile(best[1] - drawn, [5, 95], axis=0)
        spreads.append(
            [
                name,
                ", ".join(f"{value:.0%}" for value in np.percentile(by_clip, [0, 25, 50, 75, 100])),
                f"{(best[0] > by_clip).sum()}, {(best[0] < by_clip).sum()}",
                f"{low[0]:+.1f} to {high[0]:+.1f}",
                f"{low[1]:+.2f} to {high[1]:+.2f}",
            ]
        )
    times = ["fit, CPU s", "predict, CPU µs a row"]
    table(title, ["model", "movement", "context, macro F1", *data.activities, *times], rows)
    header = ["model", "movement by clip: least, quartiles, most", "clips won, lost"]
    header += ["lead in movement, points", "lead in macro F1"]
    table(f"{title}: the lead of the {DYNAMIC} (90% of resamples of clips)", header, spreads)
