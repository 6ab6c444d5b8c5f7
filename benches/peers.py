"""The other libraries. Segmenters have the setting that gave their best covering on BSDS500 val."""

import cv2
import maxflow
import numpy as np
from skimage import feature, segmentation
from sklearn.ensemble import RandomForestClassifier

HOG_LEVELS = 9


def opencv_graph(image):
    return cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 700, 1000).processImage(image)


def opencv_hfs(image):
    hfs = cv2.hfs.HfsSegment_create(*image.shape[:2], 0.08, 100, 0.35, 1000)
    return hfs.performSegmentCpu(image, False)


def felzenszwalb(image):
    return segmentation.felzenszwalb(image, scale=700, sigma=0.8, min_size=1000)


def to_bgr(image):
    """OpenCV's layout. Converting to it is no part of a peer's time."""
    return np.ascontiguousarray(image[..., ::-1])


def grabcut(image, markers):
    mask = np.choose(markers, [cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD]).astype(np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(image, mask, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return mask % 2 == 1


def maxflow_cut(unary, edges, weights):
    graph = maxflow.Graph[float](len(unary), len(edges))
    nodes = graph.add_nodes(len(unary))
    graph.add_edges(edges[:, 0], edges[:, 1], weights, weights)
    graph.add_grid_tedges(nodes, unary[:, 1], unary[:, 0])
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def maxflow_list(unary, edges, weights, count, diversity):
    """DivMBest, solving each energy afresh."""
    costs, found = unary.copy(), [maxflow_cut(unary, edges, weights)]
    for _ in range(count - 1):
        costs[:, 0] += diversity * ~found[-1]
        costs[:, 1] += diversity * found[-1]
        found.append(maxflow_cut(costs, edges, weights))
    return np.array(found, int)


def pixel_features(image):
    features = feature.multiscale_basic_features(np.atleast_3d(image), channel_axis=-1)
    return features.reshape(-1, features.shape[-1])


def grow_forest(images, labels):
    """A small, shallow forest on all cores, which favours the peer's time."""
    rows = np.concatenate([pixel_features(image)[::200] for image in images])
    classes = np.concatenate([each.ravel()[::200] for each in labels])
    return RandomForestClassifier(100, max_depth=10, n_jobs=-1, random_state=0).fit(rows, classes)


def pixel_labels(classifier, image):
    return classifier.predict(pixel_features(image)).reshape(image.shape[:2])


def car_hog():
    return cv2.HOGDescriptor((96, 40), (16, 16), (8, 8), (8, 8), 9, 1, -1, 0, 0.2, True, HOG_LEVELS)


def car_features(crops):
    hog = car_hog()
    return np.array([hog.compute(np.ascontiguousarray(crop[:, 2:98])).ravel() for crop in crops])
