"""Volumes put together from test scans, the gate, the model-labelled detectors, and speed."""

import argparse
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from ocuscreen.domain.amd import MODEL_LABELLED
from ocuscreen.evaluation.data.manifest import read_manifest
from ocuscreen.evaluation.scoring import installed_gate, picture_of, score_scans
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.oct import read_oct_bundle, rules_of
from ocuscreen.inference.runtime import Networks, cores
from ocuscreen.screening.oct.findings import assess
from ocuscreen.screening.oct.reader import ScanReader
from ocuscreen.training.oct.model_labels import agreed, optic_discs

FRAMES, VOLUMES = 128, 100


def volumes(scored, bundle) -> None:
    rng, rules = np.random.default_rng(0), rules_of(bundle)

    def outcome(healthy, lesion=None):
        frames = [healthy[n].reading.frames[0] for n in rng.integers(len(healthy), size=FRAMES)]
        place = int(rng.integers(FRAMES))
        if lesion:
            frames[place] = lesion.reading.frames[0]
        result = assess(replace(healthy[0].reading, frames=frames), bundle.description, rules)
        found = result.findings.values()
        referred = any(finding.positive for finding in found)
        green = bool(found) and all(finding.triage == "green" for finding in found)
        return referred, green, referred and place + 1 in result.amd.deciding_frames

    def show(name, outcomes):
        referred, green, named = np.sum(outcomes, axis=0)
        print(f"{name}: {len(outcomes)} volumes, {referred} referred, {green} green, {named} named")

    normal = {
        source: [case for case in scored if case.row.source == source and case.row.normal]
        for source in ("kermany", "rasti")
    }
    for source, healthy in normal.items():
        show(f"{len(healthy)} normal {source} scans", [outcome(healthy) for _ in range(VOLUMES)])
    for label in ("drusen", "neovascular", "macular_oedema"):
        ill = [c for c in scored if c.row.source == "kermany" and getattr(c.row, label)]
        show(f"one frame of {label}", [outcome(normal["kermany"], case) for case in ill])


def model_labelled(scored) -> None:
    labels = agreed()
    for marker in MODEL_LABELLED:
        cases = [case for case in scored if marker in labels.get(case.row.name, {})]
        for name, part in (
            ("all", cases),
            ("neovascular", [c for c in cases if c.row.neovascular]),
        ):
            truth = [labels[case.row.name][marker] for case in part]
            scores = [case.strongest(marker).logits.mean() for case in part]
            auc = f"{roc_auc_score(truth, scores):.3f}" if any(truth) else "none"
            print(f"{marker}, {name}: {sum(truth)} of {len(truth)} positive, AUC {auc}")


def gate(rows, reader, bundle) -> None:
    def problems(picture):
        return assess(reader(picture), bundle.description, rules_of(bundle)).quality.problems

    others = [problems(picture_of(row)) for row in rows if row.modality == "other"]
    print(f"pictures that are not OCT: {sum(map(bool, others))} of {len(others)} refused")
    discs, refused = optic_discs(), []
    for row in (row for row in rows if row.name in discs):
        pixels = picture_of(row).pixels
        width = pixels.shape[1]
        start = round((discs[row.name] + 1 - 0.3) * width)
        around = np.hstack([pixels[:, ::-1], pixels, pixels[:, ::-1]])[:, start:][
            :, : width * 3 // 5
        ]
        refused.append("disc_scan" in problems(Picture(around, *around.shape[1::-1])))
    print(f"scans mirrored to put the disc in the middle: {sum(refused)} of {len(refused)} refused")


def speed(rows, reader, bundle) -> None:
    scans = [picture_of(row).pixels[..., 1] for row in rows if row.source == "kermany"]
    frames = [cv2.resize(scans[n % len(scans)], (512, 1024)) for n in range(FRAMES)]
    with ThreadPoolExecutor(cores()) as workers:
        started, busy = time.perf_counter(), time.process_time()
        reading = reader(Picture(frames[0], 512, 1024, frames=frames), workers)
        assess(reading, bundle.description, rules_of(bundle))
    print(
        f"{FRAMES} frames of 512 by 1024 on {cores()} cores: "
        f"{time.perf_counter() - started:.2f} s, "
        f"{time.process_time() - busy:.2f} s of processor time, "
        f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--models", type=Path)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    bundle = read_oct_bundle(options.models)
    reader = ScanReader(Networks(bundle), bundle.description, installed_gate())
    rows = [row for row in read_manifest(options.manifest) if row.split == "test"]
    speed(rows, reader, bundle)
    scored = score_scans([row for row in rows if row.modality == "oct"], bundle)
    volumes(scored, bundle)
    model_labelled(scored)
    gate(rows, reader, bundle)


if __name__ == "__main__":
    main()
