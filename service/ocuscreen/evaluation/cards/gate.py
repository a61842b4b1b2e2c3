"""The gate bundle's model card, from what it records."""

from ocuscreen.evaluation.cards.fundus import CREDITS
from ocuscreen.evaluation.cards.tabular import USE
from ocuscreen.inference.gate import GateBundle


def gate_card(bundle: GateBundle) -> str:
    training = bundle.description.training
    sources = "\n".join(
        f"| `{source}` | {count:,} | {CREDITS.get(source, '')} |"
        for source, count in training.images_by_source.items()
    )
    return f"""\
# Gate bundle {bundle.label}

Says whether a photograph or a B-scan is like those that the networks were tested on, what spoils
it, and which way up it is. It serves beside any fundus or OCT bundle.

{USE}

**Limits.** Its blur, haze, noise, false colours and scans round the disc were simulated. It saw no
foreign picture, and knows one only by its distance. A very unusual eye may be turned away.

## Training

`photograph.onnx` and `b_scan.onnx` are {training.summary}
(timm's ImageNet weights, Apache 2.0). `orientation.onnx` has four layers, and looks at the retina
round the disc. They were fitted with seed {training.seed}, and the cut-offs on `validation`.

| Source | Training images | Makers; terms |
| --- | --- | --- |
{sources}
"""
