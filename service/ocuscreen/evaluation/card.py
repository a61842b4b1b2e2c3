"""Writes a bundle's model card from what the bundle itself records."""

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import DISCLAIMER
from ocuscreen.evaluation.fitting import describe_fit
from ocuscreen.inference.fundus import FundusBundle

CREDITS = {
    "acrima": "ACRIMA, Diaz-Pinto et al. 2019",
    "drishti": "DRISHTI-GS, Sivaswamy et al. 2014",
    "eyepacs": "EyePACS 2015; gradability from EyeQ, Fu et al. 2019",
    "grape": "GRAPE, Scientific Data 2023",
    "hygd": "Hillel Yaffe Glaucoma Dataset, Abramovich et al. 2025 (ODC-By)",
    "jsiec": "JSIEC, Cen et al. 2021",
    "kermany": "Kermany et al. 2018",
    "kermany-lesions": "Koshaev 2025, on the scans of Kermany et al. 2018 (CC BY 4.0)",
    "kim": "Kim's Eye Hospital 2018",
    "mexico-oct": "Hughes Cano et al., UNAM",
    "not-retina": "ISIC, FUNSD, Figure 1 and other public samples",
    "oct-c8": "OCT-C8, Subramanian et al. 2022",
    "odir": "ODIR-5K, Peking University and Shanggong 2019",
    "origa": "ORIGA-light, Zhang et al. 2010",
    "palm": "apparently iChallenge-PALM",
    "rasti": "Rasti et al. 2018",
    "refuge": "REFUGE, Orlando et al. 2020",
}
"""Who made and labelled the public sets, by their names in a manifest's `source` column."""


def model_card(bundle: FundusBundle) -> str:
    training = bundle.description.training
    sources = "\n".join(
        f"| `{source}` | {count:,} | {CREDITS.get(source, 'the manifest owner')} |"
        for source, count in training.images_by_source.items()
    )
    stages = "\n".join(
        f"| {stage.name} | {stage.samples:,} | {stage.minutes} |" for stage in training.stages
    )
    left_out = f" Left out: {', '.join(training.left_out)}." if training.left_out else ""
    unseen = ", ".join(finding.label for finding in Finding if finding != Finding.GLAUCOMA)
    return f"""\
# Fundus bundle {bundle.label}

Screens a colour fundus photograph of an adult, with the optic disc in view, for glaucoma.
{DISCLAIMER}

**Use.** For research and evaluation. The terms of most of the public data below could not be
confirmed. Run `ocuscreen evaluate` on your own labelled images before you rely on it.

**It does not detect** {unseen}.
A green result speaks of glaucoma only.

## Networks

| File | Job |
| --- | --- |
| `whole.onnx` | MobileNetV3: fundus, OCT or other; which eye; where the disc is |
| `outline.onnx` | MobileNetV3: the outlines of the disc and the cup |
| `disc.onnx` | Glaucoma, by the recipe `{training.recipe}`: {training.summary} |

They start from pretrained weights published through timm.

## Training

Seed {training.seed}, on the `train` split only.{left_out} Labels are the sources' own, except that
`whole.onnx` also learnt from disc positions that were model-labelled by its own first round.
OCT scans and other pictures taught it only what is not a fundus photograph.

| Source | Images | Made and labelled by |
| --- | --- | --- |
{sources}

| Stage | Samples seen | Minutes |
| --- | --- | --- |
{stages}

## Calibration

{describe_fit(bundle)}
"""
