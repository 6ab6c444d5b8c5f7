"""Pictures of what is learned from strokes and labels."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot
from PIL import Image
from skimage import data

import ddcore
from ddcore._annotation.editor import Editor
from ddcore._annotation.markers import Markers
from ddcore._annotation.window import Window
from ddcore._colouring import class_colours

from ..examples import first_example, run_shell
from ..samples import landscape
from .layout import picture, rendered, resized, sheet

OBJECT_AND_GROUND = [(0, 230, 90), (60, 130, 255)]
ASTRONAUT = [[np.s_[90:430, 215:221]], [np.s_[30:36, 20:120], np.s_[40:300, 420:426]]]
CUP = [[np.s_[100:270, 280:287]], [np.s_[40:300, 30:37], np.s_[60:360, 540:547]]]
TABLE = {
    "table": [np.s_[40:360, 30:36], np.s_[40:360, 540:546], np.s_[380:386, 400:540]],
    "saucer": [np.s_[200:300, 110:116], np.s_[350:356, 190:310], np.s_[150:270, 440:446]],
    "cup": [np.s_[50:56, 230:350], np.s_[225:231, 250:340], np.s_[90:140, 182:188]],
    "coffee": [np.s_[140:146, 225:350]],
    "spoon": [np.s_[255:310, 352:358], np.s_[75:95, 408:414]],
}
CROCKERY = [
    [place for name, places in TABLE.items() if name != "table" for place in places],
    [*TABLE["table"], np.s_[4:9, 150:420], np.s_[392:397, 150:380]],
]
# For each label, the rows and columns that the mouse passes through in each drag.
DRAGS = [
    [[(70, 215), (35, 300), (90, 360), (160, 320), (235, 300)], [(240, 228), (290, 222)]],
    [[(20, 35), (200, 25), (330, 90), (392, 180)], [(20, 510), (200, 565), (360, 510)]],
    [[(130, 135), (200, 115), (340, 200), (370, 290), (345, 370)], [(150, 420), (255, 455)]],
    [[(265, 365), (300, 350)], [(75, 414), (95, 410)]],
]


def marked(photo, strokes, colours):
    """The markers of each label's strokes, from 1, and the photograph with them drawn."""
    markers, drawn = np.zeros(photo.shape[:2], np.uint8), photo.copy()
    for label, (places, colour) in enumerate(zip(strokes, colours, strict=True), 1):
        for place in places:
            markers[place], drawn[place] = label, colour
    return markers, drawn


def cut_out(photo, mask):
    return np.where(mask[..., None], photo, photo // 5 + 204)


@picture("strokes.jpg")
def strokes(_rng):
    def answers(photo, places, height):
        markers, drawn = marked(photo, places, OBJECT_AND_GROUND)
        found = ddcore.interactive.segment(photo, markers, k=4).alternatives
        return [resized(tile, height) for tile in (drawn, *(cut_out(photo, f == 1) for f in found))]

    return sheet(answers(data.astronaut(), ASTRONAUT, 213), answers(data.coffee(), CUP, 142))


@picture("annotate.jpg")
def annotate(_rng):
    photo = data.coffee()
    editor = Editor(ddcore.interactive.Canvas(photo), Markers(np.zeros(photo.shape[:2], np.int32)))
    for label, drags in enumerate(DRAGS, 1):
        for points in drags:
            editor.stroke(points, label, 5)
    pyplot.switch_backend("agg")
    figure = pyplot.figure(figsize=(9, 6.6), dpi=100)
    Window(figure, photo, editor, str)
    return rendered(figure)


@picture("classes.jpg")
def classes(_rng):
    markers, drawn = marked(data.coffee(), TABLE.values(), class_colours(len(TABLE)))
    for folder, image in (("images", data.coffee()), ("labels", markers)):
        Path(folder).mkdir()
        Image.fromarray(image).save(f"{folder}/a.png")
    run_shell(f"ddcore train images labels -o model.npz --ignore 0 --names {','.join(TABLE)}")
    run_shell("ddcore label model.npz images -o out")
    return sheet([drawn, ddcore.read_image("out/a.overlay.png")])


@picture("pool.jpg")
def pool(rng):
    model = ddcore.scene.SceneLabeler().fit(
        *zip(*(landscape(rng, 200) for _ in range(5)), strict=True)
    )
    images = [landscape(rng, 200)[0] for _ in range(4)]
    colours = class_colours(4)[[0, 2, 3]]
    return sheet(images, [colours[model.predict(image)] for image in images])


@picture("figure.jpg")
def figure(_rng):
    photo = data.coffee()
    markers, drawn = marked(photo, CROCKERY, OBJECT_AND_GROUND)
    model = ddcore.graphical.FigureGround().fit([photo], [np.choose(markers, [9, 1, 0])], ignore=9)
    shares = (255 * model.predict_proba(photo)).astype(np.uint8)
    return sheet([resized(t, 240) for t in (drawn, shares, cut_out(photo, model.predict(photo)))])


@picture("timeline.png")
def timeline(_rng):
    first_example("label-activities")
    return Image.open("timeline.png").copy()
