"""How good are the forecast, the risk and the alert? Asks the serving code."""

import argparse
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ocuscreen.inference.bundle import read_bundle
from ocuscreen.spreadsheet import read_table
from ocuscreen.visual_field.backtest import (
    as_request,
    evaluate_alerts,
    evaluate_forecasts,
    first_alert,
)
from ocuscreen.visual_field.forecast import Forecaster, ProgressionDescription
from ocuscreen.visual_field.series import FieldSeries
from ocuscreen.visual_field.targets import BLIND_SPOT, NormalField
from ocuscreen.visual_field.visits import read_cohort


def retest_series(tables: Path) -> list[FieldSeries]:
    """Spaces weekly fields, in which nothing changes, as if they were six months apart."""
    normal, eyes = NormalField.read(tables / "normal-field.csv"), defaultdict(list)
    for row in read_table(tables / "retest-fields.csv", "id").values():
        measured = np.delete([float(row[f"l{point}"]) for point in range(1, 55)], BLIND_SPOT)
        deviations = measured - normal.at(float(row["age"]))
        visit = float(row["date"]), float(row["age"]), deviations.mean(), deviations.std()
        eyes[row["id"]].append(visit)
    columns = (np.array(sorted(visits)).T for visits in eyes.values())
    return [FieldSeries(np.arange(len(md)) / 2, md, psd, ages[0]) for _, ages, md, psd in columns]


def md_alone(series: FieldSeries) -> FieldSeries:
    return FieldSeries(series.years, series.md_db, series.psd_db * np.nan)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder that holds uwhvf-visits.csv")
    parser.add_argument("--models", type=Path)
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    forecaster = Forecaster(read_bundle(ProgressionDescription, options.models))
    eyes = read_cohort(options.tables / "uwhvf-visits.csv")[options.split]

    for title, given in (("MD, PSD and age", lambda series: series), ("MD alone", md_alone)):
        f = evaluate_forecasts(forecaster, [replace(eye, series=given(eye.series)) for eye in eyes])
        retests = [given(series) for series in retest_series(options.tables)]
        ever = sum(first_alert(forecaster, series) is not None for series in retests)
        at_end = sum(forecaster.assess(as_request(series)).alert for series in retests)
        print(
            f"From {title}: {f.forecasts} forecasts\n"
            f"  error {f.error_db:.2f} dB: {f.error_db / f.line_error_db:.2f} of the line's "
            f"{f.line_error_db:.2f}, {f.error_db / f.last_value_error_db:.2f} of the last value's "
            f"{f.last_value_error_db:.2f}\n"
            f"  coverage {f.coverage:.1%}\n"
            f"  AUC {f.auc.value:.3f} ({f.auc.low:.3f} to {f.auc.high:.3f}); mean risk "
            f"{f.mean_risk:.2f}, and {f.progressed:.2f} progressed\n"
            f"  of {len(retests)} retested eyes, {ever} alerted at any visit, {at_end} at the last"
        )

    a = evaluate_alerts(forecaster, [eye.series for eye in eyes])
    early = [months for months in a.lead_months if months > 0]
    print(
        f"Of {a.confirmed} eyes with confirmed progression, {len(a.lead_months)} were alerted by "
        f"the confirming visit: median lead {np.median(a.lead_months):.0f} months, mean "
        f"{np.mean(a.lead_months):.0f}. {len(early)} were alerted before it: median lead "
        f"{np.median(early):.0f} months. Of {a.unconfirmed} others, {a.unconfirmed_alerted} were."
    )

    requests = [as_request(eye.series, eye.series.years[-1] + [1, 3, 5]) for eye in eyes]
    started = time.process_time()
    for request in requests:
        forecaster.assess(request)
    print(f"An answer takes {1000 * (time.process_time() - started) / len(requests):.1f} ms of CPU")


if __name__ == "__main__":
    main()
