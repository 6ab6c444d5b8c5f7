"""Pictures of active basis templates."""

import numpy as np
from skimage import color, data, img_as_ubyte, transform

from benches import cycles
from ddcore import templates

from ..examples import first_example
from ..samples import bent, digits
from .layout import centred, enlarged, picture, resized, rgb, sheet

INKS = np.array([(215, 30, 40), (20, 80, 220)])
SCENE, HORSE, STREET = (120, 150), (66, 80), (100, 180)


@picture("sketches.jpg")
def sketches(_rng):
    names = first_example("detect-objects")
    template = names["template"]
    above = [template.sketch(zoom=2)]
    for example in names["examples"][:2]:
        above += [enlarged(example, 2), template.sketch(example, zoom=2)]
    found = templates.overlay(names["scene"], names["found"], side=369)
    return sheet(above, [resized(names["scene"], len(found)), found])


def horses(rng, count):
    """A silhouette, bent, resized and turned either way, on crops of photographs."""
    photos = [data.coffee(), data.chelsea(), data.rocket()]
    greys = [transform.rescale(color.rgb2gray(photo), 0.6) for photo in photos]
    for index in range(count):
        photo = greys[index % len(greys)]
        top, left = rng.integers(np.subtract(photo.shape, SCENE))
        scene = photo[top:, left:][: SCENE[0], : SCENE[1]].copy()
        size = np.rint(np.multiply(HORSE, rng.choice([0.85, 1, 1.2]))).astype(int)
        cover = bent(rng, transform.resize(1.0 - data.horse(), size), 1.5)
        top, left = rng.integers(SCENE - size)
        patch = scene[top:, left:][: size[0], : size[1]]
        patch += cover[:, :: -1 if index % 2 else 1] * (float(patch.mean() < 0.5) - patch)
        yield img_as_ubyte(scene.clip(0, 1))


@picture("unaligned.jpg")
def unaligned(rng):
    images = list(horses(rng, 18))
    model = templates.ActiveBasis()
    model.fit_unaligned(images, size=HORSE, scales=(0.85, 1, 1.2), mirror=True)
    template = centred(model.sketch(zoom=2), (240, 200))
    found = zip(images[:4], model.instances, strict=False)
    return sheet([template, *(inked(image, [each.sketch(zoom=2)]) for image, each in found)])


def fits(template, images):
    """A template, then each image beside the template as it deforms to fit it."""
    tiles = [template.sketch(zoom=4)]
    for image in images:
        tiles += [image, template.sketch(image, zoom=4)]
    return [resized(tile, 80) for tile in tiles]


@picture("mixtures.jpg")
def mixtures(rng):
    images = digits(rng, [0, 2, 4, 6, 7] * 100)
    model = templates.Mixture(5, n_elements=14).fit(images)
    members = [rng.permutation(images[model.labels == index])[:4] for index in range(5)]
    return sheet(*map(fits, model.templates, members))


@picture("local-templates.jpg")
def local(rng):
    images = digits(rng, [2] * 300)
    kept = templates.local_templates(images, limit=4, n_elements=14)
    return sheet(*(fits(each.template, images[each.members[:5]]) for each in kept))


@picture("template-classes.jpg")
def classes(rng):
    labels = np.arange(10).repeat(30)
    model = templates.Classifier(mirror=False).fit(digits(rng, labels), labels)
    rows = []
    for digit in (2, 4, 8):
        template = model.templates[digit]
        row = [template.sketch(zoom=4)]
        for image in digits(rng, [digit] * 2):
            row += [image, template.sketch(image, zoom=4), model.sketch(image, zoom=2)]
        rows.append([resized(tile, 120) for tile in row])
    return sheet(*rows)


@picture("words.jpg")
def words(rng):
    photos = [data.astronaut(), data.coffee(), data.camera(), data.rocket()]
    sets = [resized(photo, 200) for photo in photos], digits(rng, np.arange(200) % 10, 64)
    return sheet(
        *([templates.Dictionary(24).fit(each).sketch(columns=12, zoom=2)] for each in sets)
    )


def inked(ground, sketches):
    """Each sketch in a colour of its own, over a paled picture at twice its size."""
    tile = rgb(resized(ground, 2 * len(ground))) / 2 + 127
    for ink, sketch in zip(INKS, sketches, strict=False):
        tile += (1 - sketch[..., None] / 255) * (ink - tile)
    return tile.astype(np.uint8)


@picture("parts.jpg")
def parts(rng):
    examples = cycles.bicycles(rng, 20)
    model = templates.PartTemplate(n_parts=2, reach=(4, 24)).fit(examples)
    streets = [cycles.street(rng, extra, STREET)[0] for extra in (0, 26, 46)]
    found = [[part.sketch(zoom=2) for part in model.detect(street)[0].parts] for street in streets]
    return sheet(
        [centred(resized(examples[0], 128), (200, 200)), *(resized(each, 200) for each in streets)],
        [centred(model.sketch(zoom=2), (200, 200)), *map(inked, streets, found)],
    )


@picture("moving.jpg")
def moving(rng):
    clip, _ = cycles.ride(rng, (0, 9), 7, STREET)
    model = templates.MovingTemplate().fit([clip])
    frames, _ = cycles.ride(rng, (3, -12), 5, STREET, density=3)
    track = model.detect(frames, max_speed=16)[0].track
    template = centred(model.sketch(zoom=2), (200, 200))
    below = [inked(frames[time], [track[time].sketch(zoom=2)]) for time in (0, 2, 4)]
    return sheet(
        [*(resized(frame, 200) for frame in clip[::3]), template],
        [*below, np.full_like(template, 255)],
    )


@picture("synthesis.jpg")
def synthesis(rng):
    photo = resized(data.camera(), 256)
    result = templates.synthesize(photo, 3000)
    cat = resized(data.chelsea().mean(axis=2)[:, 90:390].astype(np.uint8), 128)
    cats = [255 * bent(rng, cat, 3.5) for _ in range(4)]
    shared = templates.synthesize_shared(cats, 600)
    rows = [
        [photo, *(result.reconstruction(count) for count in (100, 500, 3000)), result.sketch()],
        [*cats, shared[0].sketch(shared=True, zoom=2)],
        [*(each.reconstruction() for each in shared), shared[0].sketch(zoom=2)],
    ]
    return sheet(*([resized(t.clip(0, 255).astype(np.uint8), 180) for t in row] for row in rows))
