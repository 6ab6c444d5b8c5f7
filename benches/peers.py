"""The other segmenters, each at the setting that gave its best covering on BSDS500 val."""

import cv2
import numpy as np
from skimage import segmentation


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
