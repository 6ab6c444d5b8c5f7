"""Generated scenes whose regions differ in mean, variance, texture or shading, and blank ones."""

import cv2
import numpy as np

from .data import normalise

# Noise is cut from fields of this side, made once, because drawing it anew costs more than a step.
FIELD_SIDE = 512
WAVELENGTHS = (2.8, 18.0)
KINDS = {
    "mean": 0.2,
    "variance": 0.14,
    "texture": 0.28,
    "shading": 0.08,
    "flat": 0.06,
    "mixed": 0.09,
    "blank": 0.15,
}


class Scenes:
    """A source of random scenes, at most `FIELD_SIDE` pixels a side."""

    def __init__(self, rng: np.random.Generator):
        self.rng = rng
        self.white = rng.standard_normal((4, FIELD_SIDE, FIELD_SIDE), np.float32)
        self.filtered = [self._filtered_field() for _ in range(384)]

    def draw(self, shape: tuple[int, int], kind: str = "") -> tuple[np.ndarray, np.ndarray]:
        """An RGB image in 0..1 and its label map."""
        rng = self.rng
        kind = kind or rng.choice(list(KINDS), p=list(KINDS.values()))
        channels = rng.choice([1, 3])
        count = 1 if kind == "blank" else rng.choice([2, 2, 3, 3, 4, 4, 5, 6, 7, 8])
        labels = self._partition(shape, count)
        image = np.empty((channels, *shape), np.float32)
        for label, fill in enumerate(getattr(self, f"_{kind}")(image.shape, count)):
            np.copyto(image, fill, where=labels == label)
        if rng.random() < 0.5:
            image = image.clip(0, 1)
        if kind != "blank" and rng.random() < 0.15:
            image = np.stack([cv2.GaussianBlur(p, (0, 0), 0.6) for p in image])
        image = image.transpose(1, 2, 0)
        if rng.random() < 0.8:
            image = normalise(image, grey=channels == 1)
        levels = float(rng.uniform(50, 255)) if kind == "blank" else 255
        image = np.rint(image.clip(0, 1) * levels) / levels
        return np.broadcast_to(image.clip(0, 1), (*shape, 3)), labels

    def _partition(self, shape, count):
        """Warped Voronoi cells, with blobs and boxes laid over them."""
        rng = self.rng
        labels = np.zeros(shape, np.uint8)
        if count == 1:
            return labels
        warp = rng.choice([0, 1], p=[0.2, 0.8]) * rng.uniform(3, 22)
        y, x = (
            axis + float(warp) * self._smooth(shape, rng.integers(3, 7)) for axis in _axes(shape)
        )
        cells = rng.integers(1, count + 1)
        nearest = np.full(shape, np.inf, np.float32)
        for label in range(count):
            row, column = (rng.uniform(0.05, 0.95, 2) * shape).tolist()
            if label < cells:
                distance = (y - row) ** 2 + (x - column) ** 2
                labels[distance < nearest] = label
                nearest = np.minimum(nearest, distance)
                continue
            angle = rng.uniform(0, np.pi) * (rng.random() < 0.7)
            radius = self._log_uniform(18, 0.4 * min(shape))
            u, v = (
                _along(y - row, x - column, angle + turn) / (radius * self._log_uniform(0.7, 1.4))
                for turn in (0, np.pi / 2)
            )
            inside = np.maximum(abs(u), abs(v)) if rng.random() < 0.25 else u * u + v * v
            labels[inside < 1] = label
        return labels

    # Each kind of scene is a generator of one whole-image fill per region.

    def _mean(self, shape, count):
        colours, step = self._colours(shape[0], count)
        sigma = step * self._log_uniform(0.25, 1.4)
        noise = sigma * self._noise(shape)
        return (colour + noise for colour in colours)

    def _variance(self, shape, count):
        ratio = self._log_uniform(1.5, max(1.7, min(5, 40 ** (1 / (count - 1)))))
        colour, noise = self._colour(shape[0]), self._log_uniform(0.08, 0.3) * self._noise(shape)
        return (colour + noise / ratio ** int(rank) for rank in self.rng.permutation(count))

    def _texture(self, shape, count):
        colour, amplitude = self._colour(shape[0]), self._log_uniform(0.04, 0.25)
        noise = self._noise(shape) * (amplitude * self._optional(0.6, 0.05, 0.8))
        tint = self._tint(shape[0])
        return (colour + noise + amplitude * tint * p for p in self._patterns(shape[1:], count))

    def _shading(self, shape, count):
        colours, step = self._colours(shape[0], count)
        noise = self._noise(shape) * (step * self._optional(0.8, 0.03, 0.5))
        for colour in colours:
            yield colour + noise + self._log_uniform(0.04, 0.25) * self._surface(shape)

    def _flat(self, shape, count):
        return self._colours(shape[0], count)[0]

    def _mixed(self, shape, count):
        patterns = self._patterns(shape[1:], count)
        for colour, pattern in zip(self._colours(shape[0], count)[0], patterns, strict=True):
            yield (
                colour
                + self._optional(0.4, 0.04, 0.2) * pattern
                + self._optional(0.4, 0.03, 0.15) * self._surface(shape)
                + self._optional(0.7, 0.01, 0.15) * self._noise(shape)
            )

    def _blank(self, shape, _count):
        noise = self._noise(shape)
        if self.rng.random() < 0.3:
            noise = self.rng.random(shape, np.float32) * 3.4 - 1.7
        fill = self._colour(shape[0]) + self._optional(0.6, 0.05, 0.3) * self._surface(shape)
        if self.rng.random() < 0.1:
            fill = fill + self._log_uniform(0.05, 0.2) * next(self._patterns(shape[1:], 1))
        yield fill + self._optional(0.55, 0.003, 0.4) * noise

    def _patterns(self, shape, count):
        """Textures of zero mean and unit variance, which differ in angle or wavelength."""
        rng, used = self.rng, []
        family = rng.integers(4)
        while len(used) < count:
            style = rng.integers(3) if family == 3 else family
            angle = rng.uniform(0, np.pi) if rng.random() < 0.6 else rng.integers(4) * np.pi / 4
            wavelength = self._log_uniform(*WAVELENGTHS)
            if style == 2:
                field, angle, wavelength = self.filtered[rng.integers(len(self.filtered))]
            angles = [angle, angle + np.pi / 2] if style == 1 else [angle]
            if any(_alike(angles, wavelength, *other) for other in used):
                family = 3 if rng.random() < 0.1 else family
                continue
            used.append((angles, wavelength))
            if style == 2:
                yield self._cut(field, shape)
                continue
            pattern = np.float32(1)
            for direction in angles:
                phase = _along(*_axes(shape), direction) * (2 * np.pi / wavelength)
                pattern = pattern * np.sin(phase + rng.uniform(0, 7))
            if rng.random() < (0.7 if style == 1 else 0.25):
                pattern = np.sign(pattern)
            yield pattern / pattern.std()

    def _filtered_field(self):
        """Band-pass or low-pass noise, with its angle (None if isotropic) and wavelength."""
        rng = self.rng
        fy = np.fft.fftfreq(FIELD_SIDE).astype(np.float32)[:, None]
        fx = np.fft.rfftfreq(FIELD_SIDE).astype(np.float32)
        wavelength, bandwidth = self._log_uniform(*WAVELENGTHS), self._log_uniform(0.1, 0.45)
        angle = rng.uniform(0, np.pi) if rng.random() < 0.65 else None
        low_pass = rng.random() < 0.35
        if angle is None:
            u, v = np.hypot(fy, fx) * wavelength, 0
        else:
            u, v = (abs(_along(fy, fx, angle + turn)) * wavelength for turn in (0, np.pi / 2))
        centre, width = (0, 0.8) if low_pass else (1, bandwidth)
        gain = np.exp(-0.5 * (((u - centre) / width) ** 2 + (v / min(bandwidth, 0.25)) ** 2))
        white = rng.standard_normal((FIELD_SIDE, FIELD_SIDE), np.float32)
        field = np.fft.irfft2(np.fft.rfft2(white) * gain)
        return ((field - field.mean()) / field.std()).astype(np.float32), angle, wavelength

    def _colours(self, channels, count):
        """Colours no two of which are closer than a step, and that step."""
        step = self._log_uniform(0.06, min(0.5, 0.9 / count))
        if channels == 1 or self.rng.random() < 0.25:
            levels = step * np.cumsum(self.rng.choice([1, 1, 1.5, 2], count))
            shrink = min(1.0, 0.9 / np.ptp(levels))
            levels = self.rng.permutation(levels - levels.mean()) * shrink
            colours = 0.5 + levels[:, None, None, None] * self._tint(channels)
            return colours.astype(np.float32), float(step * shrink)
        reach, colours = min(0.5, step * self.rng.uniform(1, 4)), []
        while len(colours) < count:
            colour = 0.5 + self.rng.uniform(-reach, reach, (3, 1, 1)).astype(np.float32)
            if all(np.linalg.norm(colour - other) > step for other in colours):
                colours.append(colour)
        return colours, step

    def _colour(self, channels):
        return self.rng.uniform(0.3, 0.7, (channels, 1, 1)).astype(np.float32)

    def _tint(self, channels):
        """The direction in colour space along which something varies: often brightness alone."""
        tint = self.rng.uniform(-1, 1, (channels, 1, 1)).astype(np.float32)
        return np.ones_like(tint) if self.rng.random() < 0.6 else tint / abs(tint).max()

    def _surface(self, shape):
        """A ramp, a bowl or a gentle swell, of about unit amplitude."""
        y, x = (axis * (3 / max(shape)) - 1.5 for axis in _axes(shape[1:]))
        style = self.rng.integers(4)
        if style < 2:
            angle = self.rng.uniform(0, 7) if style else self.rng.integers(4) * np.pi / 2
            surface = _along(y, x, angle)
        elif style == 2:
            row, column = self.rng.uniform(-1, 1, 2).tolist()
            surface = (((y - row) ** 2 + (x - column) ** 2) / 3 - 1) * self.rng.choice(
                [-1, 1]
            ).item()
        else:
            surface = self._smooth(shape[1:], 3) * 0.7
        return surface * self._tint(shape[0])

    def _smooth(self, shape, knots):
        values = self.rng.standard_normal((knots, knots), np.float32)
        return cv2.resize(values, shape[::-1], interpolation=cv2.INTER_CUBIC)

    def _noise(self, shape):
        planes = 1 if self.rng.random() < 0.15 else shape[0]
        return np.stack([self._cut(self.white[i], shape[1:]) for i in range(planes)])

    def _cut(self, field, shape):
        top, left = (self.rng.integers(FIELD_SIDE - side + 1) for side in shape)
        return field[top : top + shape[0], left : left + shape[1]] * self.rng.choice([-1, 1]).item()

    def _log_uniform(self, low, high):
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def _optional(self, chance, low, high):
        return self._log_uniform(low, high) if self.rng.random() < chance else 0.0


def _axes(shape):
    return np.arange(shape[0], dtype=np.float32)[:, None], np.arange(shape[1], dtype=np.float32)


def _along(y, x, angle):
    return y * float(np.sin(angle)) + x * float(np.cos(angle))


def _alike(angles, wavelength, other_angles, other_wavelength):
    if abs(np.log(wavelength / other_wavelength)) > np.log(1.45):
        return False
    if len(angles) != len(other_angles):
        return False
    if None in angles or None in other_angles:
        return angles == other_angles
    return any(abs(np.sin(angles[0] - other)) < 0.35 for other in other_angles)
