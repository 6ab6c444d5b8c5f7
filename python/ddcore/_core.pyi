"""The Rust extension. Arrays must be C-contiguous and of the stated type."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from ._pixels import CoreImage

__all__ = [
    "FIGURE_CONTEXT",
    "MAX_BANDS",
    "MAX_FIGURE_CLASSES",
    "MAX_PIXELS",
    "MODELS",
    "SCENE_TRAITS",
    "TRAITS",
    "Canvas",
    "ChainExamples",
    "ChainStructure",
    "Draws",
    "FactorGraph",
    "Figure",
    "FigureModel",
    "Filtered",
    "Grey",
    "Layer",
    "Posterior",
    "Potts",
    "Scene",
    "SceneModel",
    "Template",
    "Workbench",
    "__version__",
    "align_parts",
    "available_cores",
    "count_votes",
    "describe_crops",
    "detect_moving",
    "detect_parts",
    "detect_templates",
    "draw_strokes",
    "enlarge",
    "expected_losses",
    "filter_clip",
    "filter_images",
    "follow_template",
    "gabor_pairs",
    "join_tiles",
    "match_templates",
    "plan_tiles",
    "pursue_wavelets",
    "read_greys",
    "reconstruct",
    "region_means",
    "render_wavelets",
    "responses_at",
    "sample_chain",
    "score_templates",
    "segment_tile",
    "select_regions",
    "shared_sketch",
    "simulate_fault",
    "survey_tiles",
    "widest_margins",
]

__version__: str
FIGURE_CONTEXT: tuple[int, int]
MAX_BANDS: int
MAX_FIGURE_CLASSES: int
MAX_PIXELS: int
MODELS: list[str]
SCENE_TRAITS: list[str]
TRAITS: list[str]

@final
class Grey:
    @property
    def size(self) -> tuple[int, int]: ...
    def array(self) -> NDArray[np.float32]: ...
    @property
    def is_blank(self) -> bool: ...
    def resized(self, size: tuple[int, int]) -> Grey: ...

@final
class Filtered:
    @property
    def size(self) -> tuple[int, int]: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def shift(self) -> int: ...
    @property
    def strongest(self) -> float: ...
    def window(self, place: tuple[int, int], shape: tuple[int, int]) -> Filtered: ...
    def mirrored(self) -> Filtered: ...
    def with_shift(self, shift: int) -> Filtered: ...
    def sum1(self) -> NDArray[np.float32]: ...
    def max1(self) -> NDArray[np.float32]: ...

_TemplateParts: TypeAlias = tuple[
    tuple[int, int], int, bool, NDArray[np.int64], NDArray[np.float32]
]

@final
class Template:
    def __new__(cls, parts: _TemplateParts) -> Self: ...
    def posed(self, pose: tuple[bool, float, float]) -> _TemplateParts: ...
    def expected_score(self, mean: float, count: float) -> float: ...
    def score(self, image: Filtered, place: tuple[int, int]) -> float: ...
    def trace(self, image: Filtered, place: tuple[int, int]) -> NDArray[np.float32]: ...
    def sum2(
        self, image: Filtered, overhang: tuple[int, int], workers: int | None
    ) -> NDArray[np.float32]: ...

@final
class Layer:
    def __new__(cls, words: list[Template], tiles: tuple[int, int], span: int) -> Self: ...
    @staticmethod
    def filter(image: Grey, tiles: tuple[int, int], shift: int) -> Filtered: ...
    def scores(self, images: list[Filtered], workers: int | None) -> NDArray[np.float32]: ...

def describe_crops(
    layers: list[Layer], images: list[Grey], workers: int | None
) -> NDArray[np.float32]: ...
def count_votes(
    layers: list[Layer], votes: NDArray[np.float32], images: list[Grey], workers: int | None
) -> NDArray[np.float32]: ...
def widest_margins(
    codes: NDArray[np.uint8],
    units: list[float],
    signed_costs: list[list[float]],
    ridge: float,
    workers: int | None,
) -> NDArray[np.float32]: ...
def read_greys(images: list[tuple[str, CoreImage]], workers: int | None) -> list[Grey]: ...
def responses_at(images: list[Filtered], places: list[tuple[int, ...]]) -> NDArray[np.float32]: ...
def draw_strokes(
    size: tuple[int, int], strokes: NDArray[np.float32], scale: float, full: float
) -> NDArray[np.uint8]: ...
def filter_images(
    images: list[Grey], size: tuple[int, int] | None, shift: int, workers: int | None
) -> list[Filtered]: ...
def shared_sketch(
    examples: list[Filtered], weights: list[float], count: int, correlation: bool
) -> _TemplateParts: ...
def score_templates(
    templates: list[Template], windows: list[Filtered], workers: int | None
) -> NDArray[np.float32]: ...
def match_templates(
    templates: list[Template],
    images: list[Filtered],
    overhang: tuple[int, int],
    workers: int | None,
) -> tuple[NDArray[np.float32], NDArray[np.int64]]: ...

_Found: TypeAlias = tuple[
    int,
    float,
    tuple[float, float],
    tuple[float, float],
    float,
    tuple[bool, float, float],
    NDArray[np.float32],
]

def detect_templates(
    groups: list[tuple[list[Template], dict[str, Any]]], image: Grey, workers: int | None
) -> list[_Found]: ...
def align_parts(
    parts: list[Template],
    examples: list[Filtered],
    reach: tuple[int, int],
    stiffness: float,
    workers: int | None,
) -> tuple[NDArray[np.float32], NDArray[np.int64]]: ...
def detect_parts(
    parts: list[Template],
    reach: tuple[int, int],
    stiffness: float,
    image: Grey,
    search: dict[str, Any],
    workers: int | None,
) -> list[tuple[_Found, list[_Found]]]: ...
def filter_clip(
    frames: list[Grey], size: tuple[int, int], shift: int, still: float, workers: int | None
) -> list[Filtered]: ...
def follow_template(
    template: Template,
    speed: tuple[int, int],
    frames: list[Filtered],
    start: tuple[int, int],
    slack: int,
    workers: int | None,
) -> list[tuple[int, int]]: ...
def detect_moving(
    template: Template,
    speed: tuple[int, int],
    frames: list[Grey],
    still: float,
    search: dict[str, Any],
    workers: int | None,
) -> list[tuple[_Found, list[_Found]]]: ...
def pursue_wavelets(
    images: list[NDArray[np.float32]],
    size: tuple[int, int],
    count: int,
    shift: int,
    workers: int | None,
    progress: Callable[[float], None] | None,
) -> tuple[
    list[float], list[float], tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float32]]
]: ...
def render_wavelets(
    size: tuple[int, int], wavelets: NDArray[np.int64], coefficients: NDArray[np.float32]
) -> NDArray[np.float32]: ...
def gabor_pairs() -> NDArray[np.float32]: ...

@final
class Draws:
    def __new__(cls, json: str) -> Self: ...
    def __getnewargs__(self) -> tuple[str]: ...

@final
class Posterior:
    def __new__(
        cls,
        input: CoreImage,
        options: dict[str, Any],
        edges: NDArray[np.float32] | None,
        features: NDArray[np.float32] | None,
        atoms: NDArray[np.uint32] | None,
        exact: bool,
    ) -> Self: ...
    @property
    def n_atoms(self) -> int: ...
    def atoms(self) -> NDArray[np.int32]: ...
    def take_pixels(self) -> NDArray[Any]: ...
    def log_prob(self, labels: NDArray[np.uint32]) -> float: ...
    def sample(
        self, n: int, thin: int, init: NDArray[np.uint32] | None, seed: int
    ) -> NDArray[np.int32]: ...
    def segment(
        self, effort: str, seed: int, progress: Callable[[float], None] | None
    ) -> dict[str, Any]: ...
    def explore(
        self,
        effort: str,
        k: int,
        chains: int | None,
        draws: int | None,
        seed: int,
        progress: Callable[[float], None] | None,
    ) -> dict[str, Any]: ...
    def boundary_probability(self, draws: Draws) -> NDArray[np.float32]: ...
    def separation(
        self, draws: Draws, p: NDArray[np.int64], q: NDArray[np.int64]
    ) -> NDArray[np.float64]: ...
    def cut(self, draws: Draws, n_regions: int) -> dict[str, Any]: ...

@final
class Potts:
    def __new__(
        cls, unary: NDArray[np.float64], edges: NDArray[np.uint32], weights: NDArray[np.float64]
    ) -> Self: ...
    def with_unary(self, unary: NDArray[np.float64]) -> Potts: ...
    def unary(self) -> NDArray[np.float64]: ...
    def edges(self) -> NDArray[np.uint32]: ...
    def weights(self) -> NDArray[np.float64]: ...
    def energies(self, labelings: NDArray[np.uint32]) -> list[float]: ...
    def margins(self) -> NDArray[np.float64]: ...
    def map(self) -> NDArray[np.int32]: ...
    def m_best(self, m: int) -> NDArray[np.int32]: ...
    def flip_least_certain(self, counts: list[int]) -> NDArray[np.int32]: ...
    def div_m_best(
        self, m: int, amount: float, is_distance: bool, node_weights: NDArray[np.float64] | None
    ) -> NDArray[np.int32]: ...
    def joint_m_best(
        self, m: int, penalty: float, node_weights: NDArray[np.float64] | None
    ) -> NDArray[np.int32]: ...

@final
class Workbench:
    def __new__(cls, posterior: Posterior) -> Self: ...
    @staticmethod
    def plan(effort: str) -> str: ...
    def set_weights(self, weights: str) -> None: ...
    def segment(self, plan: str, seed: int) -> dict[str, Any]: ...
    def stages(self, effort: str) -> list[tuple[str, float]]: ...
    def search(
        self,
        plan: str,
        seed: int,
        start: str = "greedy",
        guidance: tuple[bool, bool] | None = None,
        goal: float | None = None,
    ) -> tuple[NDArray[np.uint32], float]: ...
    @staticmethod
    def exploration(effort: str) -> str: ...
    def explore(self, exploration: str, seed: int) -> dict[str, Any]: ...
    def greedy_draws(self, exploration: str) -> Draws: ...
    def boundary_terms(self, draws: Draws) -> list[tuple[list[int], float, list[float]]]: ...
    def pair_terms(
        self, draws: Draws, p: NDArray[np.int64], q: NDArray[np.int64]
    ) -> list[list[float] | None]: ...
    def model_energies(self) -> list[tuple[float, float]]: ...

def enlarge(atom_labels: NDArray[np.int32], labels: NDArray[np.int32]) -> NDArray[np.int32]: ...
def expected_losses(
    labelings: list[NDArray[np.uint32]],
    chances: list[float],
    weights: NDArray[np.float64] | None,
    loss: str,
    background: int | None,
) -> list[float]: ...
def region_means(image: NDArray[Any], labels: NDArray[np.int32]) -> NDArray[np.float64]: ...
def reconstruct(
    image: NDArray[Any], labels: NDArray[np.int32], models: NDArray[np.uint8]
) -> NDArray[np.float32]: ...
def select_regions(
    masks: Iterable[NDArray[np.uint8]],
    counted: NDArray[np.bool_],
    unary: NDArray[np.float64],
    pairs: NDArray[np.uint32] | None,
    tables: NDArray[np.float64],
    filler: float | None,
    effort: tuple[float, int],
) -> tuple[list[tuple[int, int]], NDArray[np.int32], float, float]: ...
def available_cores() -> int: ...
def simulate_fault(workers: int) -> None: ...
def plan_tiles(
    shape: tuple[int, int, int], options: dict[str, Any], side: int | None
) -> tuple[bytes, list[list[int]], int, int]: ...
def survey_tiles(
    tiling: bytes, sample: CoreImage, patches: list[CoreImage], options: dict[str, Any]
) -> bytes: ...
def segment_tile(
    survey: bytes,
    index: int,
    window: CoreImage,
    options: dict[str, Any],
    search: tuple[str, int],
    progress: Callable[[float], object] | None,
) -> tuple[NDArray[np.int32], bytes]: ...
def join_tiles(
    survey: bytes, fringes: list[bytes], options: dict[str, Any]
) -> list[NDArray[np.uint32]]: ...

@final
class Canvas:
    def __new__(cls, input: CoreImage, options: dict[str, Any]) -> Self: ...
    def solve(
        self, markers: NDArray[Any] | None, bounds: list[int] | None, k: int
    ) -> tuple[NDArray[np.int32], list[float], NDArray[np.float64]]: ...
    def atoms(self) -> dict[str, NDArray[Any]]: ...
    def set_weights(self, json: str) -> None: ...
    def inputs(
        self, markers: NDArray[Any] | None, bounds: list[int] | None
    ) -> NDArray[np.float32]: ...

_ChainShape: TypeAlias = tuple[NDArray[np.uint32], list[tuple[NDArray[np.uint32], int, bool]]]

@final
class ChainStructure:
    def __new__(cls) -> Self: ...
    def add(self, scopes: NDArray[np.uint32], given: int) -> list[tuple[int, bool]] | None: ...
    def components(self, count: int) -> NDArray[np.uint32]: ...

@final
class ChainExamples:
    def __new__(cls, workers: int | None) -> Self: ...
    def add(
        self,
        shape: _ChainShape,
        states: NDArray[np.uint32],
        chosen: NDArray[np.bool_],
        evidence: NDArray[np.float64],
    ) -> NDArray[np.bool_]: ...
    def pseudo_likelihood(
        self, logs: list[NDArray[np.float64]]
    ) -> tuple[float, list[NDArray[np.float64]]]: ...
    def contrast(
        self, logs: list[NDArray[np.float64]], sweeps: int, seed: int
    ) -> list[NDArray[np.float64]]: ...

def sample_chain(
    shape: _ChainShape,
    logs: NDArray[np.float64],
    components: NDArray[np.uint32],
    count: int,
    sweeps: int,
    seed: int,
    workers: int | None,
) -> tuple[NDArray[np.uint32], int | None]: ...

_Layers: TypeAlias = list[tuple[NDArray[np.float32], NDArray[np.float32]]]

@final
class FigureModel:
    def __new__(
        cls,
        perceptrons: Sequence[Sequence[tuple[NDArray[np.float32], NDArray[np.float32]]]],
        tables: Sequence[NDArray[np.float64]],
    ) -> Self: ...

@final
class Figure:
    def __new__(cls, input: CoreImage, options: dict[str, Any]) -> Self: ...
    def atoms(self) -> NDArray[np.int32]: ...
    def structure(self) -> dict[str, NDArray[Any]]: ...
    def truth(self, labels: NDArray[np.int32]) -> list[NDArray[np.int32]]: ...
    def examples(
        self,
        labels: NDArray[np.int32],
        count: int,
        seed: int,
        looks: Sequence[tuple[NDArray[np.float32], NDArray[np.float32]]] | None,
    ) -> tuple[NDArray[np.float32], NDArray[np.uint32]]: ...
    def measure(self, model: FigureModel) -> NDArray[np.float32]: ...
    def probabilities(self, model: FigureModel) -> NDArray[np.float32]: ...
    def paint(self, classes: NDArray[np.uint32]) -> NDArray[np.int32]: ...

@final
class SceneModel:
    def __new__(
        cls,
        regions: _Layers,
        borders: _Layers,
        stacked: NDArray[np.float32],
        abreast: NDArray[np.float32],
        weights: list[float],
    ) -> Self: ...

@final
class Scene:
    def __new__(cls, input: CoreImage, options: dict[str, Any]) -> Self: ...
    def atoms(self) -> NDArray[np.int32]: ...
    def examples(
        self, truth: NDArray[np.int32], count: int, seed: int
    ) -> dict[str, NDArray[Any]]: ...
    def label(self, model: SceneModel, method: str, k: int) -> list[dict[str, Any]]: ...
    def paint(self, classes: NDArray[np.int32], masked: int) -> NDArray[np.int32]: ...
    def label_atoms(self, model: SceneModel) -> NDArray[np.uint32]: ...
    def dictionaries(self, model: SceneModel) -> list[dict[str, Any]]: ...

_Ran: TypeAlias = tuple[str, bool, int]

@final
class FactorGraph:
    def __new__(cls, cardinalities: NDArray[np.uint32]) -> Self: ...
    def factors(self) -> bytes: ...
    def restore(self, packed: bytes) -> None: ...
    @staticmethod
    def from_uai(text: bytes) -> FactorGraph: ...
    def with_uai_evidence(self, text: bytes) -> FactorGraph: ...
    def to_uai(self) -> tuple[str, str]: ...
    def copy(self) -> FactorGraph: ...
    def add_factors(
        self, scopes: NDArray[np.uint32], tables: NDArray[np.float64], log: bool
    ) -> None: ...
    def observe(self, variables: NDArray[np.uint32], states: NDArray[np.int32]) -> None: ...
    def cardinalities(self) -> NDArray[np.int32]: ...
    def evidence(self) -> NDArray[np.int32]: ...
    def factor_count(self) -> int: ...
    def scope(self, factor: int) -> list[int]: ...
    def table(self, factor: int) -> tuple[NDArray[np.float64], bool]: ...
    def log_score(self, states: NDArray[np.uint32]) -> float: ...
    def marginals(
        self, settings: dict[str, Any], factors: bool
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], float, _Ran]: ...
    def map(self, settings: dict[str, Any]) -> tuple[NDArray[np.int32], float, _Ran]: ...
    def log_partition(self, settings: dict[str, Any]) -> tuple[float, _Ran]: ...
