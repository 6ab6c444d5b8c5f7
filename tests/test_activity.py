"""ActivityModel, its timeline and its command."""

import io
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from ddcore.graphical import ActivityModel
from tracks import as_csv, clip, take, without

pytest.importorskip("sklearn")
CLIPS = [clip(seed) for seed in range(3)]
NEW = clip(9)


@pytest.fixture(scope="module", autouse=True)
def _few_passes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ddcore._supervised.classifiers._LEAST_ROWS", 5000)
        yield


@pytest.fixture(scope="module")
def model():
    return ActivityModel().fit(CLIPS)


def accuracy(found, table, kind):
    return np.mean([(a or "") == b for a, b in zip(found.subjects[kind], table[kind], strict=True)])


def assert_same_table(found, wanted):
    assert list(found) == list(wanted)
    for name, column in wanted.items():
        (assert_allclose if column.dtype.kind == "f" else assert_array_equal)(found[name], column)


def test_a_new_clip_is_labelled(model):
    found = model.predict(without(NEW, "action", "activity"))
    assert (model.actions, model.activities) == (["run", "stand", "walk"], ["chat"])
    assert min(accuracy(found, NEW, kind) for kind in ("action", "activity")) > 0.95
    assert_allclose(sum(found.subjects[f"P(action={label})"] for label in model.actions), 1, 1e-5)
    assert set(found.groups["members"]) == {"A;B"}
    assert_array_equal(
        found.groups["frame"],
        NEW["frame"][found.subjects["activity"] == "chat"][: len(found.groups["frame"])],
    )
    assert found.converged


@pytest.mark.parametrize(
    "options", [{"dynamic": False}, {"coupling": "lagged"}, {"coupling": "none"}]
)
def test_other_graphs_learn_too(options):
    other = ActivityModel(**options).fit(CLIPS)
    assert accuracy(other.predict(NEW), NEW, "action") > 0.9
    assert ("pair" in other.parameters) == ("coupling" not in options)
    assert ("next action" in other.parameters) == ("dynamic" not in options)


def test_links_through_time_overcome_noise():
    def hinted(seed):
        """Only a noisy column tells two slowly alternating actions apart."""
        rng, frames = np.random.default_rng(seed), np.arange(600)
        action = np.repeat(rng.integers(2, size=20), rng.multinomial(600, [0.05] * 20))
        still = dict.fromkeys(("id", *"xywh"), np.ones(600))
        return still | {"frame": frames, "action": action, "hint": rng.normal(action, 0.6)}

    test, scores = hinted(9), []
    for dynamic in (False, True):
        fitted = ActivityModel(dynamic=dynamic, features=["hint"], fps=5).fit(map(hinted, range(3)))
        scores.append(np.mean(fitted.predict(test).subjects["action"] == test["action"]))
    assert scores[0] < 0.85 < 0.93 < scores[1]


def test_labels_and_groups_rows_do_not_sway_a_prediction(model):
    count = len(NEW["frame"])
    told = NEW | {"members": np.full(count, ""), "group": np.ones(count), "action": NEW["id"]}
    row = dict.fromkeys(told, 0) | {"frame": 30, "members": "A C", "activity": "chat"}
    told = {name: [*column, row[name]] for name, column in told.items()}
    assert_same_table(model.predict(told).subjects, model.predict(NEW).subjects)


def test_rows_come_back_in_the_order_given(model):
    order = np.random.default_rng(0).permutation(len(NEW["frame"]))
    found, wanted = (
        without(each.subjects, "row") for each in model.predict([take(NEW, order), NEW])
    )
    assert_same_table(found, take(wanted, order))


def test_gaps_and_scraps(model):
    kept = (NEW["frame"] % 3 == 0) & ((NEW["frame"] < 50) | (NEW["frame"] > 60))
    assert accuracy(model.predict(take(NEW, kept)), take(NEW, kept), "action") > 0.9
    for rows in ([], [5], [5, 125]):
        found = model.predict(take(NEW, rows))
        assert list(found.subjects) == list(model.predict(NEW).subjects)
        assert {len(column) for column in found.subjects.values()} == {len(rows)}
        found.timeline()


def test_a_crowd_is_many_small_scenes(model):
    copies = [
        NEW | {"id": np.char.add(NEW["id"], str(n)), "y": NEW["y"] + 1000 * n} for n in range(15)
    ]
    crowd = {name: np.concatenate([each[name] for each in copies]) for name in NEW}
    found = model.predict(crowd)
    assert_array_equal(found.subjects["action"], np.tile(model.predict(NEW).subjects["action"], 15))
    assert set(found.groups["members"]) == {f"A{n};B{n}" for n in range(15)}
    assert found.timeline().axes[0].get_ylabel() == "subject (40 of 45)"


def test_a_long_clip_is_solved_in_overlapping_stretches(model, monkeypatch):
    whole = model.predict(NEW)
    monkeypatch.setattr("ddcore.graphical._activity.observed._STRETCH", 25)
    monkeypatch.setattr("ddcore.graphical._activity.observed._OVERLAP", 20)
    found = model.predict(NEW)
    assert_array_equal(found.groups["members"], whole.groups["members"])
    for name in ("P(action=stand)", "P(activity=chat)"):
        assert_allclose(found.subjects[name], whole.subjects[name], atol=1e-4)


def test_known_groups_are_kept_and_named():
    def told(table):
        together = table["id"] != "C"
        activity = np.where(table["activity"] == "chat", "chat", "roam")
        return table | {
            "group": np.where(together, "g", ""),
            "activity": np.where(together, activity, ""),
        }

    found = ActivityModel(known_groups=True).fit([told(each) for each in CLIPS]).predict(told(NEW))
    assert found.groups["group"].tolist() == ["g"] * 120
    assert accuracy(found, told(NEW), "activity") > 0.95


def test_some_labels_are_enough():
    sparse = [
        each | {"action": np.where(each["frame"] % 10 < 6, each["action"], "")} for each in CLIPS
    ]
    found = ActivityModel().fit([without(each, "activity") for each in sparse]).predict(NEW)
    assert accuracy(found, NEW, "action") > 0.9
    assert set(found.subjects["activity"]) == {None}
    assert not len(found.groups["frame"])


def test_a_subject_teaches_beside_an_unlabelled_one():
    pairs = [take(each, (each["id"] != "C") & (abs(each["x"] - 500) < 70)) for each in CLIPS]
    told = [
        each | {"action": np.ma.array(each["action"], mask=each["id"] == "B")} for each in pairs
    ]
    fitted = ActivityModel().fit(told)
    assert fitted.parameters["next action"][1, 0, 0] > 0.9
    learnt = list(fitted.parameters)
    assert accuracy(fitted.predict(pairs[0]), pairs[0], "action") > 0.9
    assert list(fitted.parameters) == learnt
    assert "pair" not in learnt


def test_saving_and_pickling(model, tmp_path):
    model.save(tmp_path / "model.npz")
    found = model.predict(NEW)
    for again in (ActivityModel.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert_same_table(again.predict(NEW).subjects, found.subjects)
    assert_same_table(pickle.loads(pickle.dumps(found)).groups, found.groups)


def test_version_1_still_predicts_and_needs_no_extra(tmp_path):
    """This also fails if the features change under saved weights. Never write the file again."""
    (tmp_path / "clip.csv").write_text(as_csv(NEW))
    script = (
        "import sys; sys.modules.update(sklearn=None, scipy=None, pandas=None, matplotlib=None);"
        "from ddcore.graphical import ActivityModel;"
        "print(*ActivityModel.load(sys.argv[1]).predict(sys.argv[2]).subjects['action'])"
    )
    saved = Path(__file__).parent / "data" / "activity-version-1.npz"
    printed = subprocess.check_output([sys.executable, "-c", script, saved, tmp_path / "clip.csv"])
    assert np.mean(printed.decode().split() == NEW["action"]) > 0.95


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ActivityModel().predict(NEW), "not fitted"),
        (lambda: ActivityModel().fit([]), "0 different labels"),
        (lambda: ActivityModel(action="x").fit(NEW), "'x' has .* labels; it needs 2 to 32"),
        (lambda: ActivityModel(fps=0), "fps must"),
        (lambda: ActivityModel(dynamic=False, coupling="lagged"), "needs dynamic=True"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_timeline_shows_runs_and_keeps_text(model):
    odd = r"_$\oops$"
    found = model.predict(NEW | {"id": np.where(NEW["id"] == "A", odd, NEW["id"])})
    found.actions[0] = found.subjects["action"][found.subjects["action"] == "run"] = odd
    figure = found.timeline([odd, "C"], title=odd)
    figure.savefig(io.BytesIO())
    assert [text.get_text() for text in figure.axes[0].get_yticklabels()] == [odd, "C"]
    assert figure.legends[0].get_texts()[1].get_text() == odd
    runs = [bars.get_paths() for bars in figure.axes[0].collections]
    assert list(map(len, runs)) == [3, 1, 1, 0]
    assert runs[2][0].get_extents().intervalx.tolist() == [20, 100]
    with pytest.raises(ValueError, match="'Di', which is no subject"):
        found.timeline(["Di"])


def test_the_command_trains_and_labels(command):
    for folder, tables in (("known", CLIPS), ("new", [without(NEW, "action"), without(NEW, "x")])):
        Path(folder).mkdir()
        for index, table in enumerate(tables):
            Path(folder, f"{index}.csv").write_text(as_csv(table).replace("action", "doing"))
    status, _, error = command("activity train known -o model.npz")
    assert (status, "0.csv: there is no column 'action'" in error) == (2, True)
    status, printed, _ = command("activity train known -o model.npz --action doing")
    assert (status, "actions: run, stand, walk" in printed) == (0, True)

    status, _, error = command("activity label model.npz new -o new")
    assert (status, "1.csv: there is no column 'x'" in error) == (1, True)
    subjects = np.genfromtxt(
        "new/0.subjects.csv", None, delimiter=",", names=True, encoding="utf-8"
    )
    assert np.mean(subjects["action"] == NEW["action"]) > 0.95
    assert "A;B,chat" in Path("new/0.groups.csv").read_text()
    assert Image.open("new/0.timeline.png").width == 1200
    _, printed, _ = command("activity label model.npz new -o new --resume")
    assert printed.splitlines() == [f"{Path('new/0.csv')}: already done"]


def test_progress_rises_through_the_classifiers_and_the_graph():
    shares = []
    ActivityModel().fit(CLIPS[0], progress=shares.append)
    assert shares == sorted(shares)
    assert 0 < shares[0] < 0.5 < 0.9 < shares[-2] < shares[-1] == 1
