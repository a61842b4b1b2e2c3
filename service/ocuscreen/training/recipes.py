"""The table of recipes. Each trains, exports, serves and is evaluated in the same way."""

from functools import partial

from ocuscreen.training.core.loop import Schedule
from ocuscreen.training.core.recipe import Recipe
from ocuscreen.training.distillation.recipes import (
    DistilledFundusRecipe,
    DistilledGlaucomaRecipe,
    DistilledRetinaRecipe,
)
from ocuscreen.training.fundus.heads import DeepHead, FusionHead, StructuralHead
from ocuscreen.training.fundus.recipes import CadEyeRecipe, GlaucomaRecipe, RetinaRecipe
from ocuscreen.training.gate.recipe import GateRecipe
from ocuscreen.training.oct.recipes import OCT_RECIPES
from ocuscreen.training.tabular.clinical import ClinicalRecipe
from ocuscreen.training.tabular.field_loss import FieldLossRecipe
from ocuscreen.training.tabular.progression import ProgressionRecipe

MOBILENET_V2 = "mobilenetv2_100.ra_in1k"
SHORT_CNN = Schedule(steps=150, learning_rate=4e-4)
SHORT_HEAD = Schedule(steps=300, learning_rate=1e-3, batch_size=64, weight_decay=1.0)


def _cnn(summary: str, network: str, widths: tuple[int, ...] = (), members: int = 1) -> Recipe:
    head = partial(DeepHead, widths=widths)
    return GlaucomaRecipe(summary, network, head, members, backbone=SHORT_CNN, head=SHORT_HEAD)


RECIPES: dict[str, Recipe] = {
    "h-uq-mff": GlaucomaRecipe("DINOv2-small and 22 structural features, fused by uncertainty"),
    "deep-only": GlaucomaRecipe("DINOv2-small alone", make_head=DeepHead),
    "structural-only": GlaucomaRecipe(
        "the 22 structural features alone", network=None, make_head=StructuralHead, backbone=None
    ),
    "fused": GlaucomaRecipe(
        "DINOv2-small and 22 structural features, fused at fixed weights",
        make_head=partial(FusionHead, by_uncertainty=False),
    ),
    "resnet50": _cnn("a fine-tuned ResNet-50", "resnet50.a1_in1k"),
    "efficientnet-b0": _cnn("a fine-tuned EfficientNet-B0", "efficientnet_b0.ra_in1k"),
    "ensemble": _cnn("three fine-tuned MobileNetV3s", "mobilenetv3_large_100.ra_in1k", members=3),
    "finetuned-cnn": _cnn("a fine-tuned MobileNetV2 with a dense layer", MOBILENET_V2, (128,)),
    "frozen-dense": GlaucomaRecipe(
        "a dense network on frozen MobileNetV2 features",
        MOBILENET_V2,
        partial(DeepHead, widths=(256, 128)),
        backbone=None,
    ),
    "classical": GlaucomaRecipe(
        "the best of three classical models on frozen MobileNetV2 features",
        MOBILENET_V2,
        make_head=None,
        backbone=None,
    ),
    "retina": RetinaRecipe("MobileNetV3 at 448 pixels, pooling each channel's mean and peak"),
    "retina-distilled": DistilledRetinaRecipe("MobileNetV2 at 448 pixels, taught by DINOv2-small"),
    "glaucoma-distilled": DistilledGlaucomaRecipe("H-UQ-MFF, its backbone taught by DINOv2-base"),
    "fundus-distilled": DistilledFundusRecipe("H-UQ-MFF and MobileNetV2, each taught by a DINOv2"),
    "cad-eye": CadEyeRecipe("CAD-EYE on simulated fluorescence", view="fluorescence"),
    "cad-eye-plain": CadEyeRecipe("CAD-EYE on the photograph as it is", view="plain"),
    **OCT_RECIPES,
    "gate": GateRecipe(),
    "clinical": ClinicalRecipe(),
    "field-loss": FieldLossRecipe(),
    "progression": ProgressionRecipe(),
}
