"""Resample a real imbalanced task, train on it, and score on rows that were held out.

The task is to find the 8s among scikit-learn's handwritten digits (Alpaydin and Kaynak, UCI).
"""

import time

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, f1_score, recall_score, roc_auc_score
from sklearn.model_selection import train_test_split

from fastmcs import MCSGMM, PDFOS, SMOTE

X, digit = load_digits(return_X_y=True)
y = digit == 8
# Split first. Synthetic rows made from test rows would leak them into training.
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
print(f"{len(y_train)} training rows, {y_train.sum()} of them 8s")

samplers = [MCSGMM(random_state=0), PDFOS(random_state=0), SMOTE(random_state=0)]
print("Loading the kernels (the first run compiles them) ...", flush=True)
for sampler in samplers:
    sampler.fit_resample(X_train, y_train)

print(f"\n{'':14}{'rows':>6}{'ms':>7}{'recall':>8}{'F1':>7}{'bal. acc.':>11}{'ROC AUC':>9}")
for sampler in [None, *samplers]:
    start = time.perf_counter()
    X_fit, y_fit = sampler.fit_resample(X_train, y_train) if sampler else (X_train, y_train)
    milliseconds = 1e3 * (time.perf_counter() - start)
    forest = RandomForestClassifier(random_state=0).fit(X_fit, y_fit)
    predicted, risk = forest.predict(X_test), forest.predict_proba(X_test)[:, 1]
    print(
        f"{type(sampler).__name__ if sampler else 'no resampling':14}{len(y_fit):6}"
        f"{milliseconds:7.1f}{recall_score(y_test, predicted):8.3f}"
        f"{f1_score(y_test, predicted):7.3f}{balanced_accuracy_score(y_test, predicted):11.3f}"
        f"{roc_auc_score(y_test, risk):9.3f}"
    )
