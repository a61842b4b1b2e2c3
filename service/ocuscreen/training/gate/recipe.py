"""The `gate` recipe: small parts over an untuned network, with cut-offs from `validation`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from ocuscreen.domain.arrays import Flags, Floats
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.cards.gate import gate_card
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.inference.bundle import Bundle, StageRecord, read_bundle
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.inference.gate import (
    B_SCAN,
    DETAIL_COUNT,
    ORIENTATION,
    ORIENTATION_PX,
    PHOTOGRAPH,
    PHOTOGRAPH_PX,
    PHOTOGRAPH_SIGNS,
    SCAN_SHAPE,
    SCAN_SIGNS,
    GateBundle,
    GateDescription,
    Sign,
)
from ocuscreen.training.core.export import export
from ocuscreen.training.core.loop import Schedule, TrainingSample
from ocuscreen.training.core.recipe import Recipe, TrainingRun, record_of
from ocuscreen.training.core.sampling import training_rows
from ocuscreen.training.gate.examples import is_gradable
from ocuscreen.training.gate.networks import Distance, OrientationNetwork, SignsHead, SignsNetwork
from ocuscreen.training.gate.tables import (
    Table,
    orientation_table,
    photograph_table,
    sample_of,
    scan_table,
)
from ocuscreen.training.tabular.fitting import fit_head

PHOTOGRAPHS, SCANS, FALSE_COLOUR_SCANS, SIDED_PHOTOGRAPHS = 200, 250, 40, 3000
"""The most that are taken from one split of one source."""
ALLOWANCES = {
    Sign.FOREIGN: 0.015,
    Sign.BLUR: 0.01,
    Sign.HAZE: 0.003,
    Sign.NOISE: 0.002,
    Sign.UNGRADABLE: 0.02,
    Sign.FALSE_COLOUR: 0.001,
    Sign.UPSIDE_DOWN: 0.002,
    Sign.CIRCLE: 0.002,
}
"""The share of gradable validation pictures that each sign may turn away.

`FOREIGN`'s is of a camera that was never seen, and is far smaller for the others. `UNGRADABLE`
turns away fewer than its share, as it is averaged with the fundus bundle's own judgement.
"""
UPRIGHT_DOUBTED = 0.015
"""The share of upright photographs that may be left with no side."""
MIN_MACULA_LIGHT = 0.3


@dataclass(frozen=True)
class _Fitted:
    network: SignsNetwork
    cut_offs: dict[Sign, float]
    stage: StageRecord


@dataclass(frozen=True)
class GateRecipe(Recipe):
    """Makes the gate bundle. The fundus bundle in use only finds the discs."""

    kind = "gate"
    summary: str = "a distance and a few logits over the first stages of an untuned MobileNetV4"
    head: Schedule = Schedule(steps=1200, learning_rate=3e-3, batch_size=128, weight_decay=0.1)
    orientation: Schedule = Schedule(steps=1500, learning_rate=4e-3, batch_size=16)

    def train(self, run: TrainingRun) -> tuple[GateBundle, str]:
        rows, sample = training_rows(run), partial(sample_of, seed=run.workspace.seed)
        whole = [row for row in rows if (row.modality, row.view) == (Modality.FUNDUS, "whole")]
        scans = [row for row in rows if row.modality == Modality.OCT]
        sided = [row for row in whole if row.eye and row.gradable is not False]
        for kind, some in ("photographs with their eye", sided), ("OCT scans", scans):
            if {row.split for row in some} != {"train", "validation"}:
                raise InvalidManifest(f"train and validation both need {kind}")
        seen = sample(whole, PHOTOGRAPHS) + sample(scans, FALSE_COLOUR_SCANS)
        scans, sided = sample(scans, SCANS), sample(sided, SIDED_PHOTOGRAPHS)

        photograph = self._signs(run, seen, photograph_table(seen, run.workspace), PHOTOGRAPH_SIGNS)
        scan = self._signs(run, scans, scan_table(scans, run.workspace), SCAN_SIGNS)
        orientation, upside_down, stage = self._orientation(run, sided)
        description = GateDescription(
            version=run.version,
            photograph_cut_offs=photograph.cut_offs,
            scan_cut_offs=scan.cut_offs,
            max_upside_down_chance=upside_down,
            min_macula_light=MIN_MACULA_LIGHT,
            training=record_of(
                self, run, {*seen, *scans, *sided}, [photograph.stage, scan.stage, stage]
            ),
        )
        bundle = Bundle(description, _graphs(photograph.network, scan.network, orientation))
        return bundle, gate_card(bundle)

    def _signs(
        self, run: TrainingRun, rows: Sequence[Row], table: Table, signs: Sequence[Sign]
    ) -> _Fitted:
        own = [rows[position] for position in table["row"]]
        is_training = np.array([row.split == "train" for row in own])
        is_sound = ~is_training & table["is_original"] & [is_gradable(row) for row in own]
        inputs = np.hstack([table[name] for name in ("features", "detail") if name in table])

        def draw(among: NDArray[np.intp], rng: Generator) -> TrainingSample:
            index = among[rng.integers(len(among))]
            return {"inputs": inputs[index], "signs": table["signs"][index]}

        torch.manual_seed(run.workspace.seed)
        head = SignsHead(inputs[is_training], len(signs))
        draws = (
            partial(draw, np.flatnonzero(is_training)),
            partial(draw, np.flatnonzero(~is_training)),
        )
        stage = fit_head(run, head, draws, self.head, signs, float(inputs.sum()))
        logits = head(torch.from_numpy(inputs[is_sound])).detach().numpy()
        is_reference, sources = is_training & table["is_usual"], np.array([r.source for r in own])
        distances = _distances_as_if_unseen(table["features"], sources, is_reference, is_sound)
        # No sign is called where the head holds it less likely than not.
        cut_offs = _cut_offs(
            dict(zip(signs, logits.T.clip(0), strict=True)) | {Sign.FOREIGN: distances}
        )
        return _Fitted(
            SignsNetwork(head, Distance(table["features"][is_reference])), cut_offs, stage
        )

    def _orientation(
        self, run: TrainingRun, rows: Sequence[Row]
    ) -> tuple[OrientationNetwork, float, StageRecord]:
        """The network, and the chance past which a picture may be upside down."""
        table = orientation_table(
            rows, read_bundle(FundusDescription, run.models_dir), run.workspace
        )
        is_training = np.array([rows[position].split == "train" for position in table["row"]])
        learnt, held = table["pixels"][is_training], table["pixels"][~is_training]
        torch.manual_seed(run.workspace.seed)
        network, draws = (
            OrientationNetwork(),
            (partial(_jittered, learnt), partial(_jittered, held)),
        )
        stage = fit_head(run, network, draws, self.orientation, ORIENTATION)
        with torch.no_grad():
            chances = torch.cat([network(part) for part in torch.split(torch.from_numpy(held), 64)])
        doubted = float(chances[:, 2:].sum(1).quantile(1 - UPRIGHT_DOUBTED))
        return network, round(float(np.clip(doubted, 0.5, 0.999)), 3), stage


def _jittered(squares: Floats, rng: Generator) -> TrainingSample:
    """One square, with its disc found a little differently and its light changed."""
    square = squares[rng.integers(len(squares))]
    centre = np.full(2, (len(square) - 1) / 2)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), rng.normal(0, 1.5), rng.uniform(0.85, 1.15))
    matrix[:, 2] = matrix[:, 2] + rng.normal(0, 0.6, 2)
    moved = cv2.warpAffine(square, matrix, square.shape[:2])
    return {"pixels": cv2.transform(moved, np.diag(np.exp(rng.normal(0, 0.15, 3))))}


def _distances_as_if_unseen(
    features: Floats, sources: Floats, is_reference: Flags, is_measured: Flags
) -> Floats:
    """Each picture's distance from the other sources, so that a new camera is not foreign."""
    distances = []
    for source in np.unique(sources[is_measured]):
        others = is_reference & (sources != source)
        distance = Distance(features[others if others.any() else is_reference])
        distances.append(distance(torch.from_numpy(features[is_measured & (sources == source)])))
    return torch.cat(distances).numpy()


def _cut_offs(values: Mapping[Sign, Floats]) -> dict[Sign, float]:
    return {s: round(float(np.quantile(own, 1 - ALLOWANCES[s])), 3) for s, own in values.items()}


def _graphs(
    photograph: SignsNetwork, scan: SignsNetwork, orientation: OrientationNetwork
) -> dict[str, bytes]:
    def blank(*shape: int) -> dict[str, torch.Tensor]:
        return {"pixels": torch.zeros((2, *shape), dtype=torch.uint8)}

    with_detail = blank(PHOTOGRAPH_PX, PHOTOGRAPH_PX, 3) | {"detail": torch.zeros(2, DETAIL_COUNT)}
    signs = "logits", "distance"
    return {
        f"{PHOTOGRAPH}.onnx": export(photograph, with_detail, signs, halved=True),
        f"{B_SCAN}.onnx": export(scan, blank(*SCAN_SHAPE), signs, halved=True),
        f"{ORIENTATION}.onnx": export(
            orientation, blank(ORIENTATION_PX, ORIENTATION_PX, 3), ["chances"]
        ),
    }
