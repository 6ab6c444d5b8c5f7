"""Templates, learned from side views of cars."""

from functools import partial

import numpy as np

from benches.survey.call import KINDS, ONCE, PICTURES, Call, saving, tenfold
from benches.survey.inputs import crops, image, kept, pixels
from ddcore import templates
from ddcore.templates import (
    ActiveBasis,
    Classifier,
    Dictionary,
    Mixture,
    MovingTemplate,
    PartTemplate,
)

CROPS, FEW_CROPS = tenfold("crops of 100 x 40", 40, 2), tenfold("crops of 100 x 40", 10, 2)
CLIPS = tenfold("clips of five crops", 10, 2)
# Synthesis takes seconds a megapixel.
TO_2_MP = PICTURES._replace(amounts=PICTURES.amounts[:3])
TRAINING = 40


def clip(picture):
    return [np.roll(picture, 3 * time, axis=1) for time in range(-2, 3)]


def two_classes(case):
    """Every other car is upside down."""
    labels = np.arange(case.amount) % 2
    return [crop[:: 1 - 2 * label] for crop, label in zip(crops(case), labels, strict=True)], labels


def shifted(case):
    rng = np.random.default_rng(0)
    places = rng.integers(21, size=(case.amount, 2))
    return [
        np.pad(crop, np.c_[place, 20 - place], "symmetric")
        for crop, place in zip(crops(case), places, strict=True)
    ]


LEARNERS = {
    ActiveBasis: lambda case: partial(ActiveBasis().fit, crops(case)),
    PartTemplate: lambda case: partial(PartTemplate().fit, crops(case)),
    Mixture: lambda case: partial(Mixture(2).fit, crops(case)),
    MovingTemplate: lambda case: partial(MovingTemplate().fit, list(map(clip, crops(case)))),
    Dictionary: lambda case: partial(Dictionary().fit, crops(case)),
    Classifier: lambda case: partial(Classifier().fit, *two_classes(case)),
}


@kept
def all_fitted(case):
    return {learner: prepare(case)() for learner, prepare in LEARNERS.items()}


def fitted(learner, case):
    return all_fitted(case.of(TRAINING, "grey"))[learner]


def applying(learner, methods, given=image):
    def prepare(case):
        model, argument = fitted(learner, case), given(case)
        return lambda: [getattr(model, method)(argument) for method in methods.split()]

    return prepare


def one_crop(case):
    return crops(case)[0]


def one_clip(case):
    return clip(one_crop(case))


def stored_again(learner):
    name = f"{learner.__name__}.save, .load"
    return Call(name, lambda case: saving(fitted(learner, case), case), ONCE)


def detecting_with_two(case):
    return partial(templates.detect, fitted(Mixture, case).templates, image(case))


@kept
def detections(case):
    return fitted(ActiveBasis, case).detect(image(case), threshold=-np.inf, limit=10)


def sketching_detections(case):
    options = {"threshold": -np.inf, "limit": 1}
    found = [
        *fitted(ActiveBasis, case).detect(one_crop(case), **options),
        *fitted(PartTemplate, case).detect(one_crop(case), **options),
        *fitted(MovingTemplate, case).detect(one_clip(case), **options),
    ]
    return lambda: [each.sketch() for each in found]


@kept
def synthesis(case):
    return templates.synthesize(image(case))


def crop_arrays(case):
    return {"crops": np.array(crops(case))}


CALLS = [
    Call(
        "ActiveBasis.detect",
        applying(ActiveBasis, "detect"),
        kinds=KINDS,
        peer="hog_detect",
        rust=lambda case: pixels(case) | crop_arrays(case.of(TRAINING)),
    ),
    Call("PartTemplate.detect", applying(PartTemplate, "detect"), peer="hog_detect"),
    Call("Mixture.detect (two)", applying(Mixture, "detect"), peer="hog_detect"),
    Call("templates.detect (two)", detecting_with_two, peer="hog_detect"),
    Call(
        "MovingTemplate.detect (five frames)",
        applying(MovingTemplate, "detect", lambda case: clip(image(case))),
    ),
    Call(
        "templates.overlay (ten)",
        lambda case: partial(templates.overlay, image(case), detections(case)),
    ),
    Call("synthesize", lambda case: partial(templates.synthesize, image(case)), rust=pixels),
    Call("Synthesis.reconstruction", lambda case: synthesis(case).reconstruction, TO_2_MP),
    Call("Synthesis.sketch", lambda case: synthesis(case).sketch, TO_2_MP),
    Call("Synthesis.save, .load", lambda case: saving(synthesis(case.of(64 * 64)), case), ONCE),
    Call("ActiveBasis.fit", LEARNERS[ActiveBasis], CROPS, peer="hog_learn", rust=crop_arrays),
    Call(
        "ActiveBasis.fit_unaligned",
        lambda case: partial(ActiveBasis().fit_unaligned, shifted(case), size=(40, 100)),
        FEW_CROPS,
    ),
    Call("PartTemplate.fit", LEARNERS[PartTemplate], CROPS),
    Call("MovingTemplate.fit", LEARNERS[MovingTemplate], CLIPS),
    Call("Mixture.fit", LEARNERS[Mixture], CROPS, peer="hog_cluster"),
    Call("Mixture.predict", applying(Mixture, "predict", crops), CROPS, peer="hog_classify"),
    Call("Mixture.predict_proba", applying(Mixture, "predict_proba", crops), CROPS),
    Call("local_templates", lambda case: partial(templates.local_templates, crops(case)), CROPS),
    Call("Dictionary.fit", LEARNERS[Dictionary], CROPS),
    Call("Dictionary.transform", applying(Dictionary, "transform", crops), CROPS),
    Call("Classifier.fit", LEARNERS[Classifier], CROPS, peer="hog_learn"),
    Call("Classifier.predict", applying(Classifier, "predict", crops), CROPS, peer="hog_classify"),
    Call(
        "Classifier.predict_proba, .decision_function",
        applying(Classifier, "predict_proba decision_function", crops),
        CROPS,
    ),
    Call(
        "synthesize_shared",
        lambda case: partial(templates.synthesize_shared, crops(case)),
        FEW_CROPS,
    ),
    Call("ActiveBasis.score, .sketch", applying(ActiveBasis, "score sketch", one_crop), ONCE),
    Call("PartTemplate.score, .sketch", applying(PartTemplate, "score sketch", one_crop), ONCE),
    Call("MovingTemplate.score, .sketch", applying(MovingTemplate, "score sketch", one_clip), ONCE),
    Call("Mixture.score", applying(Mixture, "score", one_crop), ONCE),
    Call("Classifier.sketch", applying(Classifier, "sketch", one_crop), ONCE),
    Call("Dictionary.sketch", lambda case: fitted(Dictionary, case).sketch, ONCE),
    Call(
        "Detection.sketch, PartDetection.sketch, MovingDetection.sketch", sketching_detections, ONCE
    ),
    *map(stored_again, LEARNERS),
]
