"""Turns the gate's examples into tables of numbers, once, so that fitting takes seconds."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from ocuscreen.domain.arrays import Pixels
from ocuscreen.domain.vocabulary import Eye, Modality
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.evaluation.scoring import for_each, picture_of
from ocuscreen.imaging.detail import DETAIL_PX, measure_detail
from ocuscreen.imaging.geometry import cut, field_of_view, resize
from ocuscreen.inference.cpu import CpuGraph
from ocuscreen.inference.fundus import FundusBundle
from ocuscreen.inference.gate import (
    ORIENTATION_DIAMETERS,
    ORIENTATION_PX,
    PHOTOGRAPH_PX,
    PHOTOGRAPH_SIGNS,
    SCAN_SHAPE,
    SCAN_SIGNS,
    Sign,
)
from ocuscreen.training.core.export import export
from ocuscreen.training.core.workspace import Workspace, atomic_write
from ocuscreen.training.gate.examples import (
    Example,
    false_colour_example,
    photograph_examples,
    scan_examples,
)
from ocuscreen.training.gate.networks import BACKBONE, Backbone

Table = dict[str, Any]
"""An array for each column. `row` is the position of the picture that an example came from."""


def sample_of(rows: Sequence[Row], per_source: int, seed: int) -> list[Row]:
    """At most so many of each source and split, and every picture that graders called poor."""
    taken, counts = [], Counter[object]()
    for position in np.random.default_rng(seed).permutation(len(rows)):
        row = rows[position]
        counts[row.source, row.split] += 1
        if row.gradable is False or counts[row.source, row.split] <= per_source:
            taken.append(row)
    return taken


def photograph_table(rows: Sequence[Row], workspace: Workspace) -> Table:
    """`rows` may hold scans, which are given false colours."""

    def describer() -> Callable[[Row], Iterator[Table]]:
        backbone = _backbone((PHOTOGRAPH_PX, PHOTOGRAPH_PX, 3))

        def describe(row: Row) -> Iterator[Table]:
            pixels, rng = (
                picture_of(row).pixels,
                np.random.default_rng([workspace.seed, row.number]),
            )
            examples: Iterable[Example] = (
                [false_colour_example(pixels, rng)]
                if row.modality == Modality.OCT
                else photograph_examples(row, pixels, rng)
            )
            for example in examples:
                features = backbone(resize(example.view, PHOTOGRAPH_PX, PHOTOGRAPH_PX))
                detail = measure_detail(example.view)
                yield _labels(example, PHOTOGRAPH_SIGNS) | {"features": features, "detail": detail}

        return describe

    return _tabulated("photographs", rows, describer, workspace)


def scan_table(rows: Sequence[Row], workspace: Workspace) -> Table:
    def describer() -> Callable[[Row], Iterator[Table]]:
        backbone = _backbone(SCAN_SHAPE)

        def describe(row: Row) -> Iterator[Table]:
            rng = np.random.default_rng([workspace.seed, row.number])
            for example in scan_examples(row, picture_of(row).pixels, rng):
                yield _labels(example, SCAN_SIGNS) | {"features": backbone(example.view)}

        return describe

    return _tabulated("scans", rows, describer, workspace)


def orientation_table(rows: Sequence[Row], fundus: FundusBundle, workspace: Workspace) -> Table:
    """The square round each disc, as of a right eye.

    A picture whose disc is on the wrong side for its label is left out: some cameras invert.
    """
    size, least_chance = fundus.description.preprocessing.whole_px, 0.5

    def describer() -> Callable[[Row], Iterator[Table]]:
        whole = CpuGraph(fundus.graphs["whole"])

        def describe(row: Row) -> Iterator[Table]:
            pixels = picture_of(row).pixels
            view = cut(pixels, field := field_of_view(pixels), DETAIL_PX)
            seen = whole({"pixels": resize(view, size, size)[None]})
            is_right = row.eye == Eye.RIGHT
            if seen["disc_found"] > least_chance and (seen["right_eye"] > least_chance) == is_right:
                around = field.part(*seen["disc"][0].tolist()).grown(ORIENTATION_DIAMETERS)
                yield {"pixels": cut(pixels, around, ORIENTATION_PX)[:, :: 1 if is_right else -1]}

        return describe

    return _tabulated("orientations", rows, describer, workspace)


def _backbone(shape: tuple[int, ...]) -> Callable[[Pixels], Any]:
    """In ONNX Runtime, which is several times as fast as torch on a CPU."""
    blank = torch.zeros((2, *shape), dtype=torch.uint8)
    graph = CpuGraph(export(Backbone(), {"pixels": blank}, ["features"], halved=True))
    return lambda view: graph({"pixels": view[None]})["features"][0]


def _labels(example: Example, signs: Sequence[Sign]) -> Table:
    """A sign that is not known is NaN."""
    return {
        "signs": np.array([example.signs.get(sign, np.nan) for sign in signs], np.float32),
        "is_usual": example.is_usual,
        "is_original": example.is_original,
    }


def _tabulated(
    name: str,
    rows: Sequence[Row],
    describer: Callable[[], Callable[[Row], Iterator[Table]]],
    workspace: Workspace,
) -> Table:
    """The table from the workspace, where an earlier run left it. `describer` loads networks."""
    path = workspace.checkpoint(f"gate-{name}", rows, BACKBONE).with_suffix(".npz")
    if not path.exists():
        describe = describer()
        described = for_each(rows, lambda row: list(describe(row)), f"describing {name}")
        entries = [each | {"row": n} for n, own in enumerate(described) for each in own]
        table: Table = {key: np.array([each[key] for each in entries]) for key in entries[0]}
        with atomic_write(path) as partial:
            np.savez(partial, **table)
    with np.load(path) as saved:
        return dict(saved)
