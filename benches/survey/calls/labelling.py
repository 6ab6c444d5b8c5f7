"""Region selection, `SceneLabeler` and `FigureGround`."""

from functools import partial

import numpy as np

from benches import problems
from benches.survey.call import KINDS, ONCE, Call, saving, tenfold
from benches.survey.inputs import image, kept, scenes
from ddcore.graphical import FigureGround
from ddcore.scene import SceneLabeler, select_regions

IMAGES = tenfold("images of 320 x 240", 2, 2)
TRAINING = 5
FOREGROUND = 7


def figures(case):
    images, labels = scenes(case)
    return images, [each == FOREGROUND for each in labels]


@kept
def scene_labeler(case):
    return SceneLabeler().fit(*scenes(case))


@kept
def figure_ground(case):
    return FigureGround().fit(*figures(case))


def applying(fitted, method):
    return lambda case: partial(getattr(fitted(case.of(TRAINING)), method), image(case))


def drawing(fitted):
    def prepare(case):
        model, picture = fitted(case.of(TRAINING)), image(case)
        return partial(model.overlay, picture, model.predict(picture))

    return prepare


@kept
def dictionary(case):
    return problems.blocks(case.side)


def dictionary_arrays(case):
    regions, unary, (pairs, tables) = dictionary(case)
    return {"regions": regions, "unary": unary, "pairs": pairs.astype(np.uint32), "tables": tables}


CALLS = [
    Call(
        "select_regions(gap=0.005)",
        lambda case: partial(select_regions, *dictionary(case), gap=0.005),
        tenfold("superpixels", 16),
        peer="highs",
        rust=dictionary_arrays,
    ),
    Call(
        "SceneLabeler.fit",
        lambda case: partial(SceneLabeler().fit, *scenes(case)),
        IMAGES,
        peer="grow_forest",
    ),
    Call("SceneLabeler.predict", applying(scene_labeler, "predict"), kinds=KINDS, peer="forest"),
    Call("SceneLabeler.predict_proba", applying(scene_labeler, "predict_proba"), peer="forest"),
    Call("SceneLabeler.alternatives", applying(scene_labeler, "alternatives")),
    Call("SceneLabeler.overlay", drawing(scene_labeler)),
    Call("SceneLabeler.save, .load", lambda c: saving(scene_labeler(c.of(TRAINING)), c), ONCE),
    Call(
        "FigureGround.fit",
        lambda case: partial(FigureGround().fit, *figures(case)),
        IMAGES,
        peer="grow_forest",
    ),
    Call("FigureGround.predict", applying(figure_ground, "predict"), kinds=KINDS, peer="forest"),
    Call("FigureGround.predict_classes", applying(figure_ground, "predict_classes"), peer="forest"),
    Call("FigureGround.predict_proba", applying(figure_ground, "predict_proba"), peer="forest"),
    Call("FigureGround.to_chain_graph", applying(figure_ground, "to_chain_graph")),
    Call("FigureGround.overlay", drawing(figure_ground)),
    Call("FigureGround.save, .load", lambda c: saving(figure_ground(c.of(TRAINING)), c), ONCE),
]
