"""The recipes that train a teacher first, and serve its student."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import nn

from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.inference.bundle import StageRecord
from ocuscreen.inference.fundus import FundusBundle, RetinaView
from ocuscreen.training.core.loop import Schedule
from ocuscreen.training.core.recipe import TrainingRun
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.distillation.student import RetinaStudent, served, train_student
from ocuscreen.training.distillation.targets import is_photograph
from ocuscreen.training.distillation.teacher import (
    RetinaTeacher,
    teacher_predictions,
    train_teacher,
)
from ocuscreen.training.fundus.recipes import COARSE_PX, FINE_PX, GlaucomaRecipe, WholeRetinaRecipe
from ocuscreen.training.fundus.stages import DINOV2

_averaged = partial(Schedule, mixed_precision=True, averaged_share=0.1)


@dataclass(frozen=True)
class DistilledRetinaRecipe(WholeRetinaRecipe):
    """Tunes a transformer on the whole photograph, and distils it into the retina network."""

    teacher_network: str = DINOV2
    student_network: str = "mobilenetv2_100.ra_in1k"
    unseen_at_first: tuple[str, ...] = ("deepdrid", "jsiec")
    """Sources that `teacher_coarse` only measures, which shows how it holds on a new camera."""
    teacher_coarse_px: tuple[int, ...] = (224, 280, 336)
    teacher_fine_px: tuple[int, ...] = (336, 448, 448)
    """Each picture is drawn at one of these sizes."""
    student_px: tuple[int, int] = (COARSE_PX, FINE_PX)
    teacher_coarse: Schedule = _averaged(600, 5e-5, curve_points=1)
    teacher_fine: Schedule = _averaged(3600, 4e-5, averaged_share=0.06, curve_points=8)
    coarse: Schedule = _averaged(3000, 1e-3, curve_points=4)
    fine: Schedule = _averaged(4000, 5e-4, curve_points=8)

    def learns_from(self, row: Row) -> bool:
        return is_photograph(row)

    def retina_network(
        self, rows: Sequence[Row], workspace: Workspace
    ) -> tuple[nn.Module, int, RetinaView, list[StageRecord]]:
        torch.manual_seed(workspace.seed)
        teacher, after, records = RetinaTeacher(self.teacher_network), self.teacher_network, []
        for stage, sizes, schedule, unseen in [
            ("teacher-coarse", self.teacher_coarse_px, self.teacher_coarse, self.unseen_at_first),
            ("teacher-fine", self.teacher_fine_px, self.teacher_fine, ()),
        ]:
            checkpoint, record = train_teacher(
                teacher, stage, rows, sizes, schedule, workspace, after, unseen
            )
            after = checkpoint.name
            records.append(record)
        training = [row for row in rows if row.split == "train"]
        predictions = teacher_predictions(teacher, checkpoint, training, sizes, workspace)

        torch.manual_seed(workspace.seed)
        student, after = RetinaStudent(self.student_network), f"{after} {self.student_network}"
        for size, schedule in zip(self.student_px, (self.coarse, self.fine), strict=True):
            checkpoint, record = train_student(
                student, rows, predictions, size, schedule, workspace, after
            )
            after = checkpoint.name
            records.append(record)
        return served(student, rows, size, workspace), size, "plain", records


@dataclass(frozen=True)
class DistilledGlaucomaRecipe(GlaucomaRecipe):
    """Tunes a larger transformer on the disc crop, and distils it into the glaucoma backbone."""

    disc_teacher: Schedule | None = _averaged(2000, 2.5e-5, curve_points=5)
    backbone: Schedule | None = _averaged(4000, 5e-5, curve_points=5)


@dataclass(frozen=True)
class DistilledFundusRecipe(DistilledRetinaRecipe, DistilledGlaucomaRecipe):
    """Trains every network of the fundus bundle, with the stages of both recipes."""

    replaces = (*DistilledGlaucomaRecipe.replaces, *DistilledRetinaRecipe.replaces)

    def retrained(
        self, bundle: FundusBundle, rows: Sequence[Row], run: TrainingRun
    ) -> FundusBundle:
        bundle = DistilledRetinaRecipe.retrained(self, bundle, rows, run)
        return DistilledGlaucomaRecipe.retrained(self, bundle, rows, run)
