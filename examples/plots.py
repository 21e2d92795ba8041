"""Draw each of the plots: `python examples/plots.py [FOLDER]`. Needs `fastmcs[plot]`."""

import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, make_classification, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fastmcs import MCSGMM, PDFOS, SMOTE, PSOOFSClassifier, compare, plot

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "build/plots")
folder.mkdir(parents=True, exist_ok=True)


def save(axes, name):
    path = folder / f"{name}.png"
    np.ravel(axes)[0].figure.savefig(path, dpi=90)
    print(path)


X, y = make_moons((500, 30), noise=0.22, random_state=1)
samplers = [SMOTE(random_state=0), MCSGMM(random_state=0), PDFOS(random_state=0)]
save(plot.samples(X, y, samplers), "samples")

pdfos = PDFOS(random_state=0)
network = PSOOFSClassifier(random_state=0).fit(*pdfos.fit_resample(X, y))
save(plot.bandwidth(pdfos), "bandwidth")
save(plot.decision_boundary(network, X, y), "decision_boundary")

# Wisconsin's diagnostic breast cancer data (Wolberg, Street and Mangasarian), from UCI.
X, y = load_breast_cancer(return_X_y=True)
save(plot.overlap(MCSGMM(random_state=0).fit(X, y), X, y, column=0), "overlap")
save(plot.columns(MCSGMM(random_state=0).fit(X, y)), "columns")

classifiers = {
    "logistic regression": LogisticRegression(max_iter=1_000),
    "decision tree": DecisionTreeClassifier(min_samples_leaf=5),
}
X, y = make_classification(3_000, 10, n_informative=5, weights=[0.96], random_state=0)
result = compare(X, y, classifiers=classifiers, random_state=0)
save(plot.comparison(result), "comparison")
save(plot.precision_recall(result), "precision_recall")
save(plot.reliability(result), "reliability")

# Handwritten digits (Alpaydin and Kaynak), from UCI: one digit against the others.
X, digits = load_digits(return_X_y=True)
sets = {digit: (X[:600], digits[:600] == digit) for digit in (1, 3, 8, 9)}
save(plot.wins(compare(sets, classifiers=classifiers, cv=3, random_state=0)), "wins")
