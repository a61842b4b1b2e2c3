"""The three checks of each camera: has it changed, is it outside the reference, is it new."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from ocuscreen.domain.vocabulary import Modality
from ocuscreen.monitoring import drift
from ocuscreen.monitoring.checks import Check, CheckKind, CheckState
from ocuscreen.monitoring.drift import BASELINE_IMAGES, LEAST_PATIENTS, Reference, Sample
from ocuscreen.monitoring.measures import MEASURES
from ocuscreen.monitoring.reports import Camera, Position, Shift, moment
from ocuscreen.store import monitoring, observations
from ocuscreen.store.observations import ObservedImage, Span, Stream

MOST_CAMERAS = 200
"""The busiest. A caller who gives every image a new name must not flood the metrics."""
ACCEPTED = "camera"
"""The kind of acknowledgement from which a camera's baseline starts again."""
MOST_NAMED = 3


def check_cameras(
    connection: Connection, span: Span, references: Mapping[str, Reference], window: int | None
) -> tuple[list[Camera], list[Check]]:
    """Checks each camera in use: its latest `window` images, or with None, the span's.

    `references` are by the bundle's label.
    """
    acknowledged = monitoring.acknowledged(connection, span[1])
    cameras, checks = [], []
    for stream in observations.streams(connection, span, MOST_CAMERAS):
        accepted = acknowledged.get((ACCEPTED, stream.camera))
        since = accepted.at_us if accepted else 0
        looked_at = max(since, 0 if window else span[0]), span[1]
        latest = observations.images(
            connection, stream, looked_at, window or drift.MONTH_IMAGES, latest=True
        )
        if not latest:
            continue
        bundle = latest[0].bundle
        shifts, baselines = [], []
        for under in (None, bundle):
            baseline = observations.images(
                connection, stream, (since, span[1]), BASELINE_IMAGES, bundle=under
            )
            baselines.append(baseline)
            shifts += _shifts(baseline, latest, under)
        same_bundle = _sample([image for image in latest if image.bundle == bundle])
        camera = Camera(
            name=stream.camera,
            modality=Modality(stream.modality),
            images=len(latest),
            baseline_images=len(baselines[0]),
            last_seen=moment(latest[0].screened_at_us),
            shifts=shifts,
            positions=drift.positions(same_bundle, references.get(bundle, {})),
        )
        cameras.append(camera)
        checks += [_check_drift(camera), _check_reference(camera)]
        if window and not accepted and _is_late(connection, baselines[0]):
            checks.append(_check_new_camera(stream, latest))
    if not checks:
        return [], [
            Check(
                kind=CheckKind.DRIFT, state=CheckState.TOO_FEW, says="No camera has sent an image."
            )
        ]
    alerting = {check.subject for check in checks if check.state == CheckState.ALERT}
    return sorted(cameras, key=lambda camera: camera.name not in alerting), checks


def _sample(images: Sequence[ObservedImage]) -> Sample:
    return Sample.of([(image.person, image.measures) for image in images])


def _shifts(
    baseline: Sequence[ObservedImage], latest: Sequence[ObservedImage], bundle: str | None
) -> list[Shift]:
    """Compares the measures that depend on this bundle; with None, those that depend on none."""
    if len(baseline) < BASELINE_IMAGES:
        return []
    after = baseline[-1].screened_at_us
    window = [i for i in latest if i.screened_at_us > after and bundle in (None, i.bundle)]
    measures = [each for each in MEASURES.values() if each.is_physical == (bundle is None)]
    return drift.shifts(_sample(baseline), _sample(window), measures)


def _is_late(connection: Connection, baseline: Sequence[ObservedImage]) -> bool:
    """Whether the site was already at work when this camera sent its first image."""
    earlier = observations.images_before(connection, baseline[0].screened_at_us, BASELINE_IMAGES)
    return earlier == BASELINE_IMAGES


def _check_drift(camera: Camera) -> Check:
    moved = sorted((s for s in camera.shifts if s.alerts), key=lambda shift: -shift.distance)
    if camera.baseline_images < BASELINE_IMAGES:
        says = f"Its baseline has {camera.baseline_images} of the {BASELINE_IMAGES} images needed."
    elif not camera.shifts:
        says = f"It takes {LEAST_PATIENTS} patients in the baseline, and as many after it."
    elif moved:
        says = f"Changed since its baseline: {_named(moved)}."
    else:
        says = "No change since its baseline."
    return Check(
        kind=CheckKind.DRIFT,
        subject=camera.name,
        modality=camera.modality,
        state=CheckState.of(bool(moved)) if camera.shifts else CheckState.TOO_FEW,
        value=max((shift.distance for shift in camera.shifts), default=None),
        says=says,
    )


def _check_reference(camera: Camera) -> Check:
    outside = [position for position in camera.positions if position.alerts]
    if not camera.positions:
        says = f"It takes images of {LEAST_PATIENTS} patients."
    elif outside:
        says = f"Far worse than what the models were validated on: {_named(outside)}."
    else:
        says = "Not far outside what the models were validated on."
    return Check(
        kind=CheckKind.REFERENCE,
        subject=camera.name,
        modality=camera.modality,
        state=CheckState.of(bool(outside)) if camera.positions else CheckState.TOO_FEW,
        value=len(outside) if camera.positions else None,
        says=says,
    )


def _check_new_camera(stream: Stream, latest: Sequence[ObservedImage]) -> Check:
    in_use = len({image.person for image in latest}) >= LEAST_PATIENTS
    return Check(
        kind=CheckKind.NEW_CAMERA,
        subject=stream.camera,
        modality=stream.modality,
        state=CheckState.ALERT if in_use else CheckState.TOO_FEW,
        says="It came into use after the others, and no one has accepted it."
        if in_use
        else f"It is new, and has seen fewer than {LEAST_PATIENTS} patients.",
    )


def _named(measures: Sequence[Shift | Position]) -> str:
    labels = [MEASURES[each.measure].label for each in measures]
    rest = [f"and {len(labels) - MOST_NAMED} more"] if len(labels) > MOST_NAMED else []
    return "; ".join([*labels[:MOST_NAMED], *rest])
