"""Train PDFOS and the tunable RBF classifier in one line, and set it beside the other two and SVC.

The task is to find the 8s among scikit-learn's handwritten digits (Alpaydin and Kaynak, UCI).
"""

from sklearn.datasets import load_digits
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

from fastmcs import (
    PDFOS,
    KMeansWLSEClassifier,
    LOOAUCClassifier,
    PSOOFSClassifier,
    ResampledClassifier,
)

X, digit = load_digits(return_X_y=True)
y = digit == 8
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)

print("Fitting (the first run compiles the kernels) ...", flush=True)
network = ResampledClassifier(PDFOS(random_state=0), PSOOFSClassifier(random_state=0))
svc = ResampledClassifier(PDFOS(random_state=0), SVC())
loo_auc, k_means = LOOAUCClassifier(random_state=0), KMeansWLSEClassifier(random_state=0)
for model in (network, svc, loo_auc, k_means):
    model.fit(X_train, y_train)

print(f"\n{'':16}{'nodes':>6}{'bal. acc.':>11}{'ROC AUC':>9}{'mean risk':>11}")
for name, model, n_nodes in [
    ("PDFOS + PSO-OFS", network, network.estimator_.n_nodes_),
    ("PDFOS + SVC", svc, svc.estimator_.n_support_.sum()),
    ("LOO-AUC + OFS", loo_auc, loo_auc.n_nodes_),
    ("k-means + WLSE", k_means, k_means.n_nodes_),
]:
    risk = model.predict_proba(X_test)[:, 1]
    print(
        f"{name:16}{n_nodes:6}{balanced_accuracy_score(y_test, model.predict(X_test)):11.3f}"
        f"{roc_auc_score(y_test, risk):9.3f}{risk.mean():11.3f}"
    )
print(f"\nThe share of 8s is {y_test.mean():.3f}. Only the first two models are calibrated to it.")
