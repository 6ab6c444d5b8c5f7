"""The fastest other way to do each call's job. Each function takes a `Case`, as a call's does."""

import json
from functools import partial

import cv2
import maxflow
import numpy as np
import pandas
import pyagrum
import rasterio.features
import tifffile
from scipy import optimize
from skimage import measure, metrics, segmentation
from sklearn.cluster import KMeans
from sklearn.svm import LinearSVC

from benches import inference, peers, problems
from benches.integer_program import integer_program
from benches.survey import inputs
from benches.survey.call import Command, Skip
from benches.survey.calls import diverse, graphical, labelling, segmenting, templates
from benches.survey.inputs import image


def peer(title, patience=3):
    """`patience` is the seconds that one call may be expected to take."""

    def describe(prepare):
        prepare.title, prepare.patience = title, 1000 * patience
        return prepare

    return describe


def in_colour(case):
    if case.kind == "bands":
        raise Skip("takes no bands")
    return cv2.cvtColor(
        image(case), cv2.COLOR_GRAY2BGR if case.kind == "grey" else cv2.COLOR_RGB2BGR
    )


@peer("OpenCV graph", patience=16)
def graph(case):
    pixels = image(case)
    # Its threshold suits 8 bits.
    return partial(peers.opencv_graph, np.uint8(pixels >> 4) if case.kind == "bands" else pixels)


@peer("OpenCV HFS")
def hfs(case):
    if case.amount > 1e7:
        raise Skip("asks for 50 GB")
    return partial(peers.opencv_hfs, in_colour(case))


@peer("GrabCut")
def grabcut(case):
    return partial(peers.grabcut, in_colour(case), inputs.markers(case))


@peer("regionprops_table")
def regionprops(case):
    wanted = ("label", "area", "bbox", "centroid", "intensity_mean")
    return partial(measure.regionprops_table, segmenting.labels(case), image(case), wanted)


@peer("mark_boundaries")
def outlines(case):
    return partial(segmentation.mark_boundaries, in_colour(case), segmenting.labels(case))


@peer("scikit-image's contingency table")
def contingency(case):
    return partial(metrics.contingency_table, *inputs.two_partitions(case))


def reader(file):
    return peer("OpenCV")(lambda case: partial(cv2.imread, file(case), cv2.IMREAD_UNCHANGED))


def writer(name, content):
    return peer("OpenCV")(lambda case: partial(cv2.imwrite, case.output(name), content(case)))


read_jpeg, read_png = reader(inputs.jpeg), reader(inputs.png)
write_labels = writer("out.png", lambda case: segmenting.labels(case).astype(np.uint16))
write_picture = writer("out.png", image)
write_probability = writer("out.tif", segmenting.probability)


@peer("tifffile")
def read_tiff(case):
    return partial(tifffile.imread, inputs.tiff(case))


@peer("rasterio")
def polygons(case):
    labels, path = segmenting.labels(case), case.output("out.geojson")
    return lambda: path.write_text(json.dumps(list(rasterio.features.shapes(labels))))


@peer("PyMaxflow")
def cut(case):
    return partial(peers.maxflow_cut, *diverse.two_labels(case))


@peer("PyMaxflow")
def six_cuts(case):
    return partial(peers.maxflow_list, *diverse.two_labels(case), 6, 0.2)


@peer("PyMaxflow")
def expansion(case):
    unary, _, weights = diverse.five_labels(case)
    costs = unary.reshape(case.side, case.side, -1)
    return partial(maxflow.fastmin.aexpansion_grid, costs, weights[0] * (1 - np.eye(5)))


@peer("HiGHS")
def highs(case):
    program = integer_program(*labelling.dictionary(case))
    return partial(optimize.milp, **program, options={"mip_rel_gap": 0.005})


@peer("pixel features, forest")
def grow_forest(case):
    return partial(peers.grow_forest, *inputs.scenes(case))


@inputs.kept
def grown_forest(case):
    return grow_forest(case)()


@peer("pixel features, forest")
def forest(case):
    if case.kind == "bands":
        raise Skip("640 features a pixel")
    return partial(peers.pixel_labels, grown_forest(case.of(3)), image(case))


@peer("pyAgrum")
def junction_tree(case):
    if case.amount > 1000:
        raise Skip("its products underflow")
    return inference.pyagrum_solver(graphical.chains(case))


def _network():
    network = pyagrum.BayesNet()
    for name, parents, rows in problems.families():
        network.add(name, rows.shape[-1])
        for parent in reversed(parents):
            network.addArc(parent, name)
        network.cpt(name).fillWith(rows.ravel().tolist())
    return network


@peer("pyAgrum")
def draw_examples(case):
    network = _network()
    return lambda: pyagrum.BNDatabaseGenerator(network).drawSamples(case.amount)


@peer("pyAgrum")
def learn_tables(case):
    network, frame = _network(), pandas.DataFrame(graphical.examples(case))

    def learn():
        learner = pyagrum.BNLearner(frame, network)
        learner.useSmoothingPrior(1 / 3)
        return learner.learnParameters(network.dag())

    return learn


@peer("HOG, stride 4")
def hog_detect(case):
    if case.kind == "bands" or case.shape[1] < 96:
        raise Skip("takes no bands" if case.kind == "bands" else "its window does not fit")
    hog = peers.car_hog()
    # Its time does not depend on the weights.
    hog.setSVMDetector(np.full(hog.getDescriptorSize() + 1, -1, np.float32))
    return partial(hog.detect, image(case), 0, (4, 4))


@peer("HOG, SVM")
def hog_learn(case):
    crops, labels = templates.two_classes(case)
    return lambda: LinearSVC(C=0.01).fit(peers.car_features(crops), labels)


@peer("HOG, SVM")
def hog_classify(case):
    svm, crops = hog_learn(case.of(templates.TRAINING))(), inputs.crops(case)
    return lambda: svm.predict(peers.car_features(crops))


@peer("HOG, K-means")
def hog_cluster(case):
    crops = inputs.crops(case)
    return lambda: KMeans(2, n_init=10, random_state=0).fit(peers.car_features(crops))


@peer("importing OpenCV")
def start(_):
    return Command(source="import cv2")


_SCRIPT = """
import cv2
for number, path in enumerate(sys.argv[1:]):
    image = cv2.imread(path, cv2.IMREAD_UNCHANGED)
    labels = cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 700, 1000).processImage(image)
    cv2.imwrite(f"{number}.png", labels.astype("uint16"))
"""


@peer("a script with OpenCV graph")
def graph_script(case):
    if case.kind == "bands":
        raise Skip("reads no bands")
    return Command(inputs.jpeg(case), source=_SCRIPT)


@peer("a script with OpenCV graph", patience=8)
def graph_folder_script(case):
    return Command(*inputs.jpeg_folder(case).iterdir(), source=_SCRIPT)
