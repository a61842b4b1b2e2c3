"""Writes a bundle's model card from what the bundle itself records."""

from ocuscreen.domain.findings import PROGRAMME, Finding, listed
from ocuscreen.domain.results import DISCLAIMER, OEDEMA_CAVEAT
from ocuscreen.evaluation.calibration.bands import CONFIDENCE, GREEN_MISS_RATE, patients_needed
from ocuscreen.inference.bundle import FittedPerformance, Training
from ocuscreen.inference.fundus import Equalised, FundusBundle

CREDITS = {
    "acrima": "ACRIMA, Diaz-Pinto et al. 2019",
    "aptos": "APTOS 2019, Aravind Eye Hospital",
    "deepdrid": "DeepDRiD, Liu et al. 2022",
    "diaretdb1": "DIARETDB1, Kauppi et al. 2007",
    "drishti": "DRISHTI-GS, Sivaswamy et al. 2014",
    "drive": "DRIVE, Staal et al. 2004",
    "eyepacs": "EyePACS 2015; gradability from EyeQ, Fu et al. 2019",
    "eyepacs-full": "EyePACS 2015; gradability from EyeQ, Fu et al. 2019",
    "grape": "GRAPE, Scientific Data 2023",
    "hei-med": "HEI-MED, Giancardo et al. 2012 (non-commercial research)",
    "hygd": "Hillel Yaffe Glaucoma Dataset, Abramovich et al. 2025 (ODC-By)",
    "idrid": "IDRiD, Porwal et al. 2018 (CC BY 4.0)",
    "jsiec": "JSIEC, Cen et al. 2021",
    "kermany": "Kermany et al. 2018",
    "kermany-lesions": "Koshaev 2025, on the scans of Kermany et al. 2018 (CC BY 4.0)",
    "kim": "Kim's Eye Hospital 2018",
    "les-av": "LES-AV, Orlando et al. 2018",
    "mexico-oct": "Hughes Cano et al., UNAM",
    "not-retina": "ISIC, FUNSD, Figure 1 and other public samples",
    "oct-c8": "OCT-C8, Subramanian et al. 2022",
    "octdl": "OCTDL, Kulyabin et al. 2024",
    "odir": "ODIR-5K, Peking University and Shanggong 2019",
    "origa": "ORIGA-light, Zhang et al. 2010",
    "palm": "apparently iChallenge-PALM",
    "rasti": "Rasti et al. 2018",
    "refuge": "REFUGE, Orlando et al. 2020",
}
"""Who made and labelled the public sets, by their names in a manifest's `source` column."""
WEAK_BELOW_SENSITIVITY = 0.5
OWN_LABELS = """\
Labels are the sources' own. A disease that no one looked for was presumed rare, at half a label's
weight, unless the eye was abnormal for no stated reason."""
TAUGHT_LABELS = """\
A teacher network learnt from the sources' own labels. Every picture was then model-labelled by it,
and this network learnt from both."""
TAUGHT_DISCS = " `disc.onnx` also learnt from\ndiscs that were model-labelled by a teacher network."


def model_card(bundle: FundusBundle) -> str:
    description = bundle.description
    glaucoma, retina = description.training, description.retina_training
    undetected = [finding for finding in Finding if finding not in description.findings]
    fitted = description.fitting.worth if description.fitting else {}
    rows = "\n".join(_performance_row(finding, each) for finding, each in fitted.items())
    taught_discs = TAUGHT_DISCS if _had_teacher(glaucoma) else ""
    return f"""\
# Fundus bundle {bundle.label}

Screens a colour fundus photograph of an adult for {listed(description.findings)}.
{DISCLAIMER}

**Use.** For research and evaluation. The terms of most of the public data below could not be
confirmed. Run `ocuscreen evaluate` on your own labelled images before you rely on it. Wide-field
images, montages and patients under 18 are outside the intended use.

**It does not detect** {listed(undetected, "or")}. {OEDEMA_CAVEAT}

## What each finding is worth

On the images that its threshold was fitted to, with all sources pooled, which flatters the AUC.

| Finding | AUC | Eyes with it that it refers | Eyes without it that it refers | A negative |
| --- | --- | --- | --- | --- |
{rows}

{describe_fit(bundle)}

## Networks

| File | Job |
| --- | --- |
| `whole.onnx` | MobileNetV3: fundus, OCT or other; quality and framing; which eye; the disc |
| `outline.onnx` | MobileNetV3: the outlines of the disc and the cup |
| `disc.onnx` | Glaucoma, by the recipe `{glaucoma.recipe}`: {glaucoma.summary} |
| `retina.onnx` | The other findings, by the recipe `{retina.recipe}`: {retina.summary} |

They start from pretrained weights published through timm.

## Training of the gate and the glaucoma networks

Labels are the sources' own, except that `whole.onnx` also learnt from model-labelled disc
positions, and from good photographs that were spoilt or joined into montages. OCT scans and other
pictures taught it only what is not a fundus photograph.{taught_discs}

{training_tables(glaucoma)}

## Training of `retina.onnx`

{TAUGHT_LABELS if _had_teacher(retina) else OWN_LABELS}

{training_tables(retina)}
"""


def _had_teacher(training: Training) -> bool:
    return any("teacher" in stage.name for stage in training.stages)


def training_tables(training: Training) -> str:
    sources = "\n".join(
        f"| `{source}` | {count:,} | {CREDITS.get(source, 'the manifest owner')} |"
        for source, count in training.images_by_source.items()
    )
    stages = "\n".join(
        f"| {stage.name} | {stage.samples:,} | {stage.minutes} |" for stage in training.stages
    )
    left_out = f" Left out: {', '.join(training.left_out)}." if training.left_out else ""
    weighted = f" Groups weigh alike by {training.weighted_by}." if training.weighted_by else ""
    return f"""\
Seed {training.seed}, on the `train` split only.{left_out}{weighted}

| Source | Images | Made and labelled by |
| --- | --- | --- |
{sources}

| Stage | Samples seen | Minutes |
| --- | --- | --- |
{stages}"""


def describe_fit(bundle: FundusBundle) -> str:
    """Describes what the thresholds rest on, and what they promise."""
    fitting, findings = bundle.description.fitting, bundle.description.findings
    assert fitting, "the bundle has been calibrated"
    origin = "a site's own" if fitting.at_site else "the validation split's"
    parts = [
        f"Fitted for {listed(fitting.worth)} on {fitting.images:,} of {origin} gradable images."
    ]
    if shared := [finding for finding in PROGRAMME if finding in fitting.worth]:
        parts += [
            f"They include {fitting.diseased_patients:,} patients with {listed(shared, 'or')}.",
            f"Green is set so that, with {CONFIDENCE:.0%} confidence, at most "
            f"{GREEN_MISS_RATE:.0%} of such eyes come out green."
            if findings[shared[0]].green_margin
            else f"That is too few to promise a miss rate of {GREEN_MISS_RATE:.0%}, which takes "
            f"{patients_needed()}, so this bundle gives no green.",
        ]
    if kept := [finding for finding in findings if finding not in fitting.worth]:
        parts.append(f"With too few labels, {listed(kept)} kept an earlier calibration.")
    if equalised := bundle.description.equalised:
        parts.append(_describe_groups(equalised))
    return " ".join([*parts, "Probabilities assume these images' prevalence."])


def _describe_groups(equalised: Equalised) -> str:
    groups = sorted({group for each in equalised.thresholds.values() for group in each})
    lowered = "; ".join(f"{listed(equalised.of(group))} for '{group}'" for group in groups)
    if not lowered:
        return f"No threshold is lowered by {equalised.column}: no group large enough would gain."
    return f"To even out miss rates by {equalised.column}, thresholds are lowered: {lowered}."


def _performance_row(finding: Finding, fitted: FittedPerformance) -> str:
    sensitivity = fitted.diseased_referred / fitted.diseased
    false_alarms = fitted.others_referred / fitted.others
    if finding in PROGRAMME:
        negative = "rules it out, if green"
    elif sensitivity < WEAK_BELOW_SENSITIVITY:
        negative = "means little: most cases are missed"
    else:
        negative = "does not rule it out"
    return (
        f"| {finding.code.meaning} | {fitted.auc:.2f} "
        f"| {fitted.diseased_referred}/{fitted.diseased} ({sensitivity:.0%}) "
        f"| {fitted.others_referred}/{fitted.others} ({false_alarms:.1%}) "
        f"| {negative} |"
    )
