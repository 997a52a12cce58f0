"""The scikit-learn estimator."""

from typing import Any, Literal, Self, overload

import numpy as np
import torch
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data
from torch import Tensor

from feature_transfer.data.arrays import check_order, features_of
from feature_transfer.data.frames import as_numpy, collected, column_names, in_order, is_frame
from feature_transfer.errors import InputError
from feature_transfer.few_shot.geometry import units_of
from feature_transfer.few_shot.new_task import NewTasks, check_level
from feature_transfer.few_shot.paper_estimate import RIDGELESS, PaperEstimate
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.rescaling import warn_if_rescaled
from feature_transfer.model.inputs import Array, check_choice

PREDICTORS = ("auto", "ridge", *RIDGELESS)


class TransferRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A few-shot predictor that draws on related tasks.

    Args:
        prior: from `pretrain` or `load`. None transfers nothing, and gives a Bayesian ridge
            regression on standardised features.
        predictor: `auto` for the posterior under the prior, with its nonlinear parts if left-out
            tasks supported them; `ridge` for the same with the linear parts alone; or one of the
            paper's ridgeless predictors, `eep`, `ofp` or `rp`.

    Attributes:
        coef_, intercept_: of a linear fit, in the data's units.

    Each column of a matrix y is a task of its own. A DataFrame's columns are found by name, in any
    order, and are encoded as in pretraining. With a prior, a row whose label is NaN or masked is
    left out.
    """

    def __init__(self, prior: Prior | None = None, predictor: str = "auto") -> None:
        self.prior = prior
        self.predictor = predictor

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        """Return the estimator, fitted to a new task's labels. With a prior, there may be none.

        A row of weight 2 counts as that row twice, and one of weight 0 is left out.
        """
        prior = self.prior
        if not isinstance(prior, Prior | None):
            raise InputError(f"prior must come from pretrain or load, not a {type(prior).__name__}")
        check_choice(self.predictor, "predictor", PREDICTORS)
        ridgeless = self.predictor in RIDGELESS
        knows_level = prior is not None and not ridgeless and prior.best.needs_no_label
        rows, labels = self._checked_data(X, y)
        self._one_task = labels.ndim == 1
        if self._one_task:
            labels = labels[:, None]
        weights = _checked_weights(sample_weight, len(rows))
        kept = (weights > 0) & ~labels.isnan().all(1)
        rows, labels, weights = rows[kept], labels[kept], weights[kept]
        if labels.isnan().any():
            raise InputError(
                "the columns of y lack labels in different rows. Fit them one by one, or use "
                "prior.predict on a table."
            )
        if not (len(rows) or knows_level):
            raise InputError("this predictor needs at least one label")
        if prior is not None:
            warn_if_rescaled(rows, prior.geometry)

        self._posterior, self._line = None, None
        if ridgeless:
            estimate = (
                prior.estimate if prior else PaperEstimate.isotropic(units_of(rows, weights)[1])
            )
            self._line = estimate.fit(self.predictor, rows, labels, weights)
        else:
            self._posterior = NewTasks(prior, self.predictor == "ridge", rows, labels, weights)
        return self

    @overload
    def predict(self, X: Array, return_std: Literal[False] = False) -> np.ndarray: ...

    @overload
    def predict(self, X: Array, return_std: Literal[True]) -> tuple[np.ndarray, np.ndarray]: ...

    def predict(self, X: Array, return_std: bool = False) -> Any:
        """Return the prediction for each row, and with `return_std` a new label's deviation too."""
        rows = self._rows(X)
        if return_std:
            posterior = self._uncertain()
            return self._shaped(posterior.mean(rows)), self._shaped(posterior.deviation(rows))
        if self._posterior is not None:
            return self._shaped(self._posterior.mean(rows))
        coefficients, intercepts = self._linear()
        return self._shaped(rows @ coefficients + intercepts)

    def predict_interval(self, X: Array, level: float = 0.9) -> np.ndarray:
        """Return the ends of an interval that holds a new label with this probability: rows × 2.

        For several tasks the shape is rows × tasks × 2.
        """
        check_level(level)
        rows = self._rows(X)
        return self._shaped(self._uncertain().mean_and_interval(rows, level)[..., 1:])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.prior is not None
        return tags

    @property
    def coef_(self) -> np.ndarray:
        """The slopes: p for one task, and tasks × p for several."""
        return self._shaped(self._linear()[0]).T

    @property
    def intercept_(self) -> float | np.ndarray:
        """The intercept of each task."""
        intercepts = self._linear()[1].numpy()
        return float(intercepts[0]) if self._one_task else intercepts

    def _checked_data(self, X: Any, y: Any) -> tuple[Tensor, Tensor]:
        check_order(X, y)
        may_be_missing = self.prior is not None or np.ma.isMaskedArray(y)
        for_labels = {"dtype": np.float64, "ensure_2d": False, "ensure_min_samples": 0}
        for_labels["ensure_all_finite"] = "allow-nan" if may_be_missing else True
        if self.prior is None:
            checks = ({"dtype": np.float64, "order": "C"}, for_labels)
            X, y = validate_data(self, as_numpy(X), as_numpy(y), validate_separately=checks)
        else:
            X = collected(X) if is_frame(X) else X
            _note_columns(self, X, self.prior)
            X, y = (
                features_of(X, self.prior.encoding),
                check_array(as_numpy(y), input_name="y", **for_labels),
            )
        if len(X) != len(y):
            raise InputError(f"X has {len(X)} rows, but y has {len(y)}")
        return _tensor(X), _tensor(y)

    def _linear(self) -> tuple[Tensor, Tensor]:
        check_is_fitted(self)
        if self._line is not None:
            return self._line
        assert self._posterior is not None
        if not self._posterior.linear:
            raise AttributeError(
                "this fit is nonlinear, so it has no coef_ or intercept_. "
                'TransferRegressor(prior, predictor="ridge") gives a linear fit.'
            )
        return self._posterior.line()

    def _uncertain(self) -> NewTasks:
        if self._posterior is None:
            raise InputError(
                f"the predictor {self.predictor} has no uncertainty; use auto or ridge"
            )
        return self._posterior

    def _rows(self, X: Array) -> Tensor:
        check_is_fitted(self)
        if self.prior is not None:
            if is_frame(X) and not self.prior.encoding.named:
                X = in_order(X, getattr(self, "feature_names_in_", []))
            return _tensor(features_of(X, self.prior.encoding))
        X = in_order(X, getattr(self, "feature_names_in_", [])) if is_frame(X) else as_numpy(X)
        return _tensor(validate_data(self, X, dtype=np.float64, order="C", reset=False))

    def _shaped(self, values: Tensor) -> np.ndarray:
        """Return values whose second axis runs over the tasks, without it if y was a vector."""
        return (values[:, 0] if self._one_task else values).numpy()


def _note_columns(estimator: TransferRegressor, X: Any, prior: Prior) -> None:
    """Set the attributes in which scikit-learn expects the columns that a fit has used."""
    names = column_names(X) if is_frame(X) else []
    if names and prior.encoding.named:
        names = [column.name for column in prior.encoding.columns]
    estimator.n_features_in_ = len(names or prior.encoding.plain_fills or prior.encoding.columns)
    if names:
        estimator.feature_names_in_ = np.array(names, dtype=object)
    elif hasattr(estimator, "feature_names_in_"):
        del estimator.feature_names_in_


def _tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(np.ascontiguousarray(values))


def _checked_weights(sample_weight: Array | None, rows: int) -> Tensor:
    if sample_weight is None:
        return torch.ones(rows, dtype=torch.float64)
    weights = np.asarray(as_numpy(sample_weight), dtype=float)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight needs the shape ({rows},), but has {weights.shape}")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight must be finite, and not negative")
    if rows and not weights.any():
        raise InputError("every sample weight is zero")
    return torch.tensor(weights.copy())
