"""Writes the OCT bundle's model card from what the bundle itself records."""

from ocuscreen.domain.amd import FRAMES_TO_COVER, LARGE_DRUSE_UM, MODEL_LABELLED, Biomarker
from ocuscreen.domain.results import DISCLAIMER
from ocuscreen.evaluation.calibration.oct import LEAST_PATIENTS_FOR_GREEN
from ocuscreen.evaluation.cards.fundus import training_tables
from ocuscreen.evaluation.data.oct_labels import SCAN_WIDTH_UM
from ocuscreen.inference.oct import OctBundle, OctDescription


def describe_oct_fit(description: OctDescription) -> str:
    fitting = description.fitting
    assert fitting, "the bundle has been calibrated"
    origin = "a site's own" if fitting.at_site else "the validation split's"
    never_green = [f.label for f, fit in description.findings.items() if not fit.green_margin]
    caveat = (
        f"Fewer than {LEAST_PATIENTS_FOR_GREEN} patients had {' or '.join(never_green)}, so this "
        "bundle gives no green."
        if never_green
        else "That is too few to promise a miss rate for green."
    )
    return (
        f"Fitted on {fitting.images:,} of {origin} gradable scans, which include "
        f"{fitting.diseased_patients:,} patients with AMD or oedema. {caveat} Probabilities assume "
        "these scans' prevalence. What had too few labels among them was not refitted."
    )


def _detector(marker: Biomarker, description: OctDescription) -> str:
    labels = "The sources' own"
    if marker == Biomarker.LARGE_DRUSEN:
        labels = f"Outlines {LARGE_DRUSE_UM} µm wide, if a scan spans {SCAN_WIDTH_UM / 1000:g} mm"
    elif marker == Biomarker.SUBRETINAL_FLUID:
        labels = "The sources' own, with model-labelled scans and simulated detachments"
    elif marker in MODEL_LABELLED:
        labels = "**Model-labelled and unvalidated**"
    if record := description.labelling.get(marker):
        auc = record.validation_auc or "not measurable"
        labels += (
            f": {record.positives} of {record.scans} scans, kappa {record.kappa}; validation AUC "
            f"{auc}, with {record.validation_positives} positive"
        )
    has = "yes" if marker in description.biomarkers else "no: not assessed"
    return f"| {marker.label.capitalize()} | {has} | {labels} |"


def oct_card(bundle: OctBundle) -> str:
    description, training = bundle.description, bundle.description.training
    detectors = "\n".join(_detector(marker, description) for marker in Biomarker)
    return f"""\
# OCT bundle {bundle.label}

Finds biomarkers in an adult's macular OCT scans, stages AMD from them, and screens for macular
oedema. {DISCLAIMER}

**Use.** For research and evaluation. The terms of most of the public data below could not be
confirmed. Run `ocuscreen evaluate` on your own labelled scans before you rely on it.

**It does not detect** glaucoma, macular holes, membranes, traction or any other disease. A green
result speaks only of AMD and fluid in the scans given. Fewer than {FRAMES_TO_COVER} B-scans
do not cover a macula. No stage has been checked against a clinician's: the data has no stages.

## Parts

| File | Job |
| --- | --- |
| `scan.onnx` | By the recipe `{training.recipe}`: {training.summary} |
| `rules.csv` | What each biomarker says of each stage. No clinician reviewed the shipped table |

The network starts from pretrained weights published through timm.

| Biomarker | Detector | Labels |
| --- | --- | --- |
{detectors}

A language model made the model-labelled ones by looking at each scan twice. Kappa is its agreement
with itself, which is not truth: those biomarkers may raise a stage, and never reassure. The optic
disc's place in a scan, which the gate learnt from, is model-labelled too.

## Training

Pictures that are not OCT taught it only what holds no retina.

{training_tables(training)}

## Calibration

{describe_oct_fit(description)}
"""
