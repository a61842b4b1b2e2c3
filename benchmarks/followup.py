"""The figures of the fusion, the field estimate, the rise rule and the thresholds by group."""

import argparse
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from ocuscreen import statistics
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.vocabulary import Triage
from ocuscreen.evaluation.calibration.equalising import equalised, gap_changes
from ocuscreen.evaluation.cases import FindingArrays, LabelledResult, cases_of, graded_photographs
from ocuscreen.evaluation.data.manifest import Row, read_manifest
from ocuscreen.evaluation.data.measurements import inputs_of
from ocuscreen.evaluation.report.fairness import by_column
from ocuscreen.evaluation.scoring import score
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.screening.fundus.clinical import ClinicalDescription, ClinicalStream, joined
from ocuscreen.screening.fundus.timeline import REPEATABILITY_CDR, REPEATABILITY_LOGITS, raw_logit
from ocuscreen.visual_field.estimate import OUTPUTS, FieldEstimator, FieldLossDescription, ratios
from ocuscreen.visual_field.targets import errors, field_targets

GLAUCOMA = Finding.GLAUCOMA


def fusion(rows: list[Row], _tables: Path, models: Path | None) -> None:
    stream = ClinicalStream(read_bundle(ClinicalDescription, models))
    threshold = read_bundle(FundusDescription, models).description.findings[GLAUCOMA].threshold
    seen = graded_photographs([row for row in rows if row.source == "papila"], models)
    diseased = np.array([row.glaucoma for row, _ in seen])
    alone = [image.findings[GLAUCOMA] for _, image in seen]
    opinions = [stream.risk(inputs_of(row)) for row, _ in seen]
    both = [joined(r, o, threshold) if o else r for r, o in zip(alone, opinions, strict=True)]
    print(f"papila: {len(seen)} gradable eyes, {diseased.sum()} with glaucoma")
    chances = []
    for name, results in (("image", alone), ("fused", both)):
        chances.append(np.array([result.probability for result in results]))
        auc = statistics.auc(diseased, chances[-1], [row.person for row, _ in seen])
        positive = np.array([result.positive for result in results])
        green = np.array([result.triage == Triage.GREEN for result in results])
        print(
            f"  {name}: AUC {auc.value:.3f} ({auc.low:.3f} to {auc.high:.3f}); positive "
            f"{positive[diseased].sum()} diseased, {positive[~diseased].sum()} healthy; green "
            f"{green[diseased].sum()} diseased, {green[~diseased].sum()} healthy"
        )
    print("  difference {:+.3f}, DeLong p {:.2f}".format(*statistics.delong(diseased, *chances)))
    given = [n for n, opinion in enumerate(opinions) if opinion]
    own = roc_auc_score(diseased[given], [opinions[n].probability for n in given])
    print(f"  the clinical stream alone: AUC {own:.3f}")


def field_loss(rows: list[Row], tables: Path, models: Path | None) -> None:
    known = field_targets(rows, tables)
    estimator = FieldEstimator(read_bundle(FieldLossDescription, models))
    served = [
        (r, i) for r, i in graded_photographs(list(known), models) if i.findings[GLAUCOMA].positive
    ]
    learnt = np.stack([known[row] for row, _ in served if row.split == "train"])
    tested = [(row, image) for row, image in served if row.split == "test"]
    outputs = estimator.outputs(np.stack([ratios(image.disc) for _, image in tested]))
    said = np.stack([outputs[name] for name in OUTPUTS], 1)
    targets, patients = np.stack([known[r] for r, _ in tested]), [r.person for r, _ in tested]
    print(f"grape test, glaucomatous: {len(tested)} photographs of {len(set(patients))} patients")
    for name, found in errors(said, targets, learnt, patients).items():
        print(f"  {name}: {found}")


def repeatability(rows: list[Row], _tables: Path, models: Path | None) -> None:
    temperature = read_bundle(FundusDescription, models).description.findings[GLAUCOMA].temperature
    eyes = defaultdict(list)
    for row, image in graded_photographs([row for row in rows if row.source == "hygd"], models):
        if image.eye_in_picture:  # the source does not say which eye a photograph is of
            risk = raw_logit(image.findings[GLAUCOMA].probability, temperature)
            eye = row.glaucoma, row.split == "test", row.person, image.eye_in_picture
            eyes[eye].append(np.array([risk, image.disc.vertical_cdr]))
    for group in ((False, False), (False, True), (True, False), (True, True)):
        repeated = [looks for eye, looks in eyes.items() if eye[:2] == group and len(looks) > 1]
        gaps = np.abs([a - b for looks in repeated for a, b in combinations(looks, 2)]).round(2)
        logits, cdr = 1.96 * np.sqrt((gaps**2).mean(0))
        beyond = (gaps > [REPEATABILITY_LOGITS, REPEATABILITY_CDR]).any(1).sum()
        print(
            f"hygd, {'glaucoma' if group[0] else 'healthy'}, {'test' if group[1] else 'the rest'}: "
            f"{len(gaps)} pairs of {len(repeated)} eyes; repeatability {logits:.2f} logits and "
            f"{cdr:.3f} of ratio; {beyond} pairs are beyond the rule's limits"
        )


def fairness(rows: list[Row], _tables: Path, models: Path | None) -> None:
    bundle = read_bundle(FundusDescription, models)
    odir = [row for row in rows if row.source == "odir" and row.split != "train"]
    scored = score(odir, bundle)
    fitting, checking = ([s for s in scored if s.row.split == x] for x in ("validation", "test"))
    for column in ("age", "sex"):
        after = equalised(bundle, fitting, column)
        print(f"odir by {column}: fitted on validation, and shown on test")
        fitted = gap_changes(after, fitting)
        runs = [by_column(cases_of(checking, each), column) for each in (bundle, after)]
        for finding, (was, now) in gap_changes(after, checking).items():
            print(f"  {finding}: gap {was:.3f} to {now:.3f}", end="; ")
            print("on validation {:.3f} to {:.3f}".format(*fitted[finding]), end="; ")
            print(f"by chance alone {gap_by_chance(runs[0], finding):.3f}")
            for group in runs[0]:
                one, other = (FindingArrays(run[group], finding) for run in runs)
                ill = one.diseased
                print(
                    f"    {group}: missed {(~one.positive[ill]).sum()} to "
                    f"{(~other.positive[ill]).sum()} of {ill.sum()}; false alarms "
                    f"{one.positive[~ill].sum()} to {other.positive[~ill].sum()} of {(~ill).sum()}"
                )


def gap_by_chance(groups: dict[str, list[LabelledResult]], finding: Finding) -> float:
    """Simulates the mean gap between groups of these sizes that have the same miss rate."""
    missed = [
        ~c.positive[c.diseased] for c in (FindingArrays(own, finding) for own in groups.values())
    ]
    sizes = np.array([len(flags) for flags in missed if len(flags)])
    draws = np.random.default_rng(0).binomial(
        sizes, np.concatenate(missed).mean(), (10_000, len(sizes))
    )
    return float(np.ptp(draws / sizes, axis=1).mean())


def main() -> None:
    parts = {part.__name__: part for part in (fusion, field_loss, repeatability, fairness)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--models", type=Path)
    options = parser.parse_args()
    tables = options.manifest.parent / "tables"
    parts[options.part](read_manifest(options.manifest), tables, options.models)


if __name__ == "__main__":
    main()
