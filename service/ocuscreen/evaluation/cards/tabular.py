"""The model cards of the three small glaucoma bundles, from what each records."""

from ocuscreen.domain.results import DISCLAIMER
from ocuscreen.evaluation.cards.fundus import CREDITS
from ocuscreen.screening.fundus.clinical import ClinicalBundle
from ocuscreen.visual_field.backtest import FALSE_ALERT_RATE
from ocuscreen.visual_field.estimate import FieldLossBundle
from ocuscreen.visual_field.forecast import ProgressionBundle

USE = f"**Use.** For research and evaluation. {DISCLAIMER}"
TABLE_CREDITS = {"uwhvf-visits.csv": "UWHVF, Montesano et al. 2022 (BSD 3-Clause)"}


def progression_card(bundle: ProgressionBundle) -> str:
    described, training = bundle.description, bundle.description.training
    return f"""\
# Progression bundle {bundle.label}

Forecasts one eye's mean deviation from its earlier visual fields, as a probability distribution.

{USE}

**Limits.** It learnt from eyes under care, so it forecasts a treated course. It reads no single
point of a field, and cannot tell glaucoma from cataract or any other cause of loss.

## Training

`forecast.onnx` is {training.summary}. They learnt, with seed {training.seed}, from the
{described.training_eyes:,} eyes in the `train` split of `{described.table}`, and from a few
simulated eyes that fall steadily. Data: {TABLE_CREDITS.get(described.table, "the table's owner")}.

An eye is alerted from a probability of {described.alert_from:.2f}, which {FALSE_ALERT_RATE:.0%} of
the validation eyes with no confirmed progression ever reach.
"""


def clinical_card(bundle: ClinicalBundle) -> str:
    described, training = bundle.description, bundle.description.training
    aucs = "\n".join(f"| {given} | {auc} |" for given, auc in described.cross_validated_auc.items())
    unused = ", ".join(described.unused_inputs) or "none"
    return f"""\
# Clinical bundle {bundle.label}

Gives the probability of glaucoma from any of one eye's IOP, CCT, RNFL and MD, with age and sex.

{USE}

**Limits.** Its glaucoma is mostly advanced, so it will do worse on early disease. Its RNFL is a
mean of three quadrants, which is above a whole circle's. Inputs that the table lacks, and that
therefore have no effect: {unused}.

## Training

`clinical.onnx` is {training.summary}. They learnt, with seed {training.seed}, from
{described.eyes:,} eyes of `kim2017.csv` (Kim, Cho and Oh 2017), with values withheld at random.

| Given | AUC on the fold left out |
| --- | --- |
{aucs}

The image weighs {described.image_weight:.2f} in the fusion. By itself, this stream
keeps an eye out of green from a probability of {described.doubt_from:.2f}, and refers it
from {described.refer_from:.2f}.
"""


def field_loss_card(bundle: FieldLossBundle) -> str:
    described, training = bundle.description, bundle.description.training
    rows = "\n".join(
        f"| `{name}` | {errors.head} | {errors.always_the_mean} | {errors.always_the_median} | "
        f"{errors.gain_interval[0]} to {errors.gain_interval[1]} | "
        f"{'yes' if errors.beats_guessing else 'no'} |"
        for name, errors in described.cross_validated.items()
    )
    sources = "; ".join(
        f"{count:,} photographs of {CREDITS[source]}"
        for source, count in training.images_by_source.items()
    )
    return f"""\
# Field-loss bundle {bundle.label}

Estimates the visual field of a glaucomatous eye from its photograph. It replaces no field test.

{USE}

**Limits.** It never saw a healthy eye, and all its eyes come from one data set.

## Training

`field.onnx` is {training.summary}. It learnt, with seed {training.seed}, from
{sources}. The loss was derived from sensitivities, against
the normal values of Swanson and Dul.

Errors by cross-validation over the `train` and `validation` patients, on the photographs found
glaucomatous: the mean absolute error, but the Brier score for the defect and the mean number of
grades off for the severity. An output is served if its gain over the better guess is above zero
throughout a 95% interval from resampling patients.

| Output | This head | Always the mean | Always the median | Gain | Served |
| --- | --- | --- | --- | --- | --- |
{rows}
"""
