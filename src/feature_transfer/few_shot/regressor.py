"""The scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from feature_transfer.data.arrays import in_order
from feature_transfer.data.table import numbers
from feature_transfer.errors import InputError
from feature_transfer.few_shot.few_shot import FewShot
from feature_transfer.few_shot.prior import Prior


class TransferRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A linear few-shot predictor that draws on related tasks.

    Args:
        prior: from `pretrain` or `load`. None transfers nothing, and gives a ridge regression on
            standardised features.
        predictor: `ridge`, the posterior mean under the prior, or one of the paper's ridgeless
            predictors: `eep`, `ofp` or `rp`.

    Attributes:
        coef_, intercept_: in the data's units. Each column of a matrix y is a task of its own.

    A DataFrame's columns are found by name, in any order, and others are left out.
    """

    def __init__(self, prior: Prior | None = None, predictor: str = "ridge") -> None:
        self.prior = prior
        self.predictor = predictor

    def fit(self, X: Any, y: Any) -> Self:
        prior = self.prior
        if not isinstance(prior, Prior | None):
            raise InputError(
                f"prior must come from pretrain or load, but is a {type(prior).__name__}"
            )
        X = _prepared(X, prior.feature_names if prior else ())
        X, y = validate_data(
            self, X, y, dtype=np.float64, order="C", multi_output=True, y_numeric=True
        )
        if prior is None:
            prior = Prior.isotropic(X)
        elif X.shape[1] != len(prior.scale):
            raise InputError(f"X has {X.shape[1]} features, but the prior has {len(prior.scale)}")
        labels = np.array(y, dtype=float).reshape(len(y), -1)
        coefficients, intercepts = FewShot(prior, self.predictor, len(y)).fit(X, labels)
        self.coef_ = coefficients.T if y.ndim == 2 else coefficients[:, 0]
        self.intercept_ = intercepts if y.ndim == 2 else float(intercepts[0])
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        named = hasattr(self, "feature_names_in_")
        X = _prepared(
            X, self.feature_names_in_ if named else self.prior.feature_names if self.prior else ()
        )
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return X @ self.coef_.T + self.intercept_


def _prepared(X: Any, names: Any) -> Any:
    if hasattr(X, "detach"):
        return X.detach().cpu().numpy()
    if not isinstance(X, pd.DataFrame):
        return X
    frame = in_order(X, names)
    return pd.DataFrame(numbers(frame), columns=frame.columns)
