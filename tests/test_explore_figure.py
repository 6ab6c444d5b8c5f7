"""The ensemble's figure, and the colours of its regions."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from skimage.measure import label

from ddcore import explore
from ddcore._colouring import colour_regions
from ddcore._figure import draw_figure
from helpers import blocks, holed_mask


def draw(values, labels, count=1, probability=None):
    probability = np.zeros(labels.shape, np.float32) if probability is None else probability
    return draw_figure(values, [labels] * count, np.full(count, 1 / count), probability)


def test_matching_regions_share_a_colour():
    first = np.repeat([[1, 2, 3]], [30, 20, 10], axis=1).astype(np.int32)
    second = np.repeat([[1, 2, 3, 4]], [4, 24, 22, 10], axis=1).astype(np.int32)
    one, two, three = colour_regions([first, second, 5 - second])
    assert_array_equal(two[2:], one[1:])
    assert len(np.unique(two[1:], axis=0)) == 4
    # The region that the first image lacks is matched through the second.
    assert_array_equal(three[:0:-1], two[1:])


def test_neighbours_differ():
    noise = np.random.default_rng(0).integers(1, 5, (3, 12, 12))
    images = [label(plane, connectivity=1).astype(np.int32) for plane in noise]
    for labels, palette in zip(images, colour_regions(images), strict=True):
        for plane in (labels, labels.T):
            differ = (palette[plane[1:]] != palette[plane[:-1]]).any(axis=2)
            assert_array_equal(differ, plane[1:] != plane[:-1])


@pytest.mark.parametrize(
    ("shape", "count"),
    [((1, 1, 1), 1), ((1, 3000, 3), 2), ((3000, 2, 2), 5), ((90, 60, 7), 12), ((2000, 3000, 1), 1)],
)
def test_any_image_makes_a_sheet_for_a_screen(shape, count):
    figure = draw(np.ones(shape, np.float32), np.ones(shape[:2], np.int32), count)
    assert (figure.dtype, figure.shape[2]) == (np.uint8, 3)
    assert 200 < min(figure.shape[:2]) <= max(figure.shape[:2]) < 2600


def test_a_thin_line_survives_reduction():
    values, labels = np.zeros((8, 4000, 1), np.uint8), np.ones((8, 4000), np.int32)
    blank = draw(values, labels)
    for column in range(2000, 2004):
        probability = np.zeros(labels.shape, np.float32)
        probability[:, column] = 1
        assert (draw(values, labels, probability=probability).astype(int) - blank).max() > 100


def test_the_image_shows_through_except_where_masked():
    image, truth = blocks()
    labels, hidden = truth * holed_mask(), ~holed_mask()[..., None]
    expected = draw(image, labels)
    assert_array_equal(draw(np.where(hidden, 255 - image, image), labels), expected)
    assert (draw(np.where(hidden, image, image // 2), labels) != expected).mean() > 0.3


def test_notebooks_show_the_figure(image):
    ensemble = explore(image)
    assert_array_equal(Image.open(io.BytesIO(ensemble._repr_png_())), ensemble.figure())
