"""The best of several classical models on deep features, as a head that exports like any other."""

import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC
from torch import Tensor

from ocuscreen.progress import console
from ocuscreen.training.core.loop import Batch
from ocuscreen.training.fundus.heads import Dense, Head


class DecisionFunction(Head):
    """A fitted scikit-learn model's score: linear in the features, or in an RBF kernel's."""

    weights: Tensor
    supports: Tensor

    def __init__(
        self, standardise: Dense, model: SVC | LogisticRegression | LinearDiscriminantAnalysis
    ) -> None:
        super().__init__()
        self.standardise, self.intercept = standardise, float(model.intercept_[0])
        self.gamma = float(model.gamma) if isinstance(model, SVC) else None
        weights = model.dual_coef_ if self.gamma else model.coef_
        self.register_buffer("weights", torch.tensor(weights).float().T)
        if self.gamma:
            self.register_buffer("supports", torch.tensor(model.support_vectors_).float())

    def forward(self, deep: Tensor, structure: Tensor) -> Tensor:
        basis: Tensor = self.standardise(deep)
        if self.gamma:
            lengths = (basis**2).sum(1, keepdim=True) + (self.supports**2).sum(1)
            basis = (-self.gamma * (lengths - 2 * basis @ self.supports.T)).exp()
        return basis @ self.weights + self.intercept


def best_classical(training: Batch, validation: Batch) -> Head:
    standardise = Dense(training["deep"], widths=[])
    inputs, held_out = (standardise(batch["deep"]).numpy() for batch in (training, validation))
    models = {
        "logistic regression": LogisticRegression(C=0.003, max_iter=500),
        "linear discriminant": LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5),
        "RBF support vector machine": SVC(gamma=1 / inputs.shape[1]),
    }
    aucs = {}
    for name, model in models.items():
        model.fit(inputs, training["glaucoma"].numpy())
        aucs[name] = roc_auc_score(validation["glaucoma"], model.decision_function(held_out))
        console.print(f"{name}: validation AUC {aucs[name]:.3f}")
    return DecisionFunction(standardise, models[max(aucs, key=aucs.__getitem__)]).eval()
