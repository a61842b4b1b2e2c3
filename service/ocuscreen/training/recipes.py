"""The table of recipes. Each trains, exports, serves and is evaluated in the same way."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.training.heads import DeepHead, FusionHead, Head, StructuralHead
from ocuscreen.training.loop import Batch, Schedule

DINOV2 = "vit_small_patch14_dinov2.lvd142m"
MOBILENET_V2 = "mobilenetv2_100.ra_in1k"
SHORT_CNN = Schedule(steps=150, learning_rate=4e-4)
SHORT_HEAD = Schedule(steps=300, learning_rate=1e-3, batch_size=64, weight_decay=1.0)


@dataclass(frozen=True)
class Recipe:
    summary: str
    network: str | None = DINOV2
    """The backbone's name in timm."""
    make_head: Callable[[Batch], Head] | None = FusionHead
    """None picks the best of several classical models."""
    members: int = 1
    whole: Schedule = Schedule(steps=1200, learning_rate=2e-3)
    outline: Schedule = Schedule(steps=2000, learning_rate=2e-3)
    backbone: Schedule | None = Schedule(steps=1400, learning_rate=4e-5)
    """None leaves the pretrained weights as they are."""
    head: Schedule = replace(SHORT_HEAD, steps=600)

    def with_steps(self, steps: Mapping[str, int]) -> "Recipe":
        recipe = self
        for stage, count in steps.items():
            schedule = getattr(recipe, stage, None)
            if not isinstance(schedule, Schedule):
                stages = [name for name, value in vars(self).items() if isinstance(value, Schedule)]
                raise InvalidSettings(f"there is no stage '{stage}'; use {', '.join(stages)}")
            recipe = replace(recipe, **{stage: replace(schedule, steps=count)})  # type: ignore[arg-type]
        return recipe


def _cnn(summary: str, network: str, widths: tuple[int, ...] = (), members: int = 1) -> Recipe:
    head = partial(DeepHead, widths=widths)
    return Recipe(summary, network, head, members, backbone=SHORT_CNN, head=SHORT_HEAD)


RECIPES = {
    "h-uq-mff": Recipe("DINOv2-small and 22 structural features, fused by uncertainty"),
    "deep-only": Recipe("DINOv2-small alone", make_head=DeepHead),
    "structural-only": Recipe(
        "the 22 structural features alone", network=None, make_head=StructuralHead, backbone=None
    ),
    "fused": Recipe(
        "DINOv2-small and 22 structural features, fused at fixed weights",
        make_head=partial(FusionHead, by_uncertainty=False),
    ),
    "resnet50": _cnn("a fine-tuned ResNet-50", "resnet50.a1_in1k"),
    "efficientnet-b0": _cnn("a fine-tuned EfficientNet-B0", "efficientnet_b0.ra_in1k"),
    "ensemble": _cnn("three fine-tuned MobileNetV3s", "mobilenetv3_large_100.ra_in1k", members=3),
    "finetuned-cnn": _cnn("a fine-tuned MobileNetV2 with a dense layer", MOBILENET_V2, (128,)),
    "frozen-dense": Recipe(
        "a dense network on frozen MobileNetV2 features",
        MOBILENET_V2,
        partial(DeepHead, widths=(256, 128)),
        backbone=None,
    ),
    "classical": Recipe(
        "the best of three classical models on frozen MobileNetV2 features",
        MOBILENET_V2,
        make_head=None,
        backbone=None,
    ),
}
