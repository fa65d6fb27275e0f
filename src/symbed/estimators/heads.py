"""What an estimator with a prediction offers, once it is fitted."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from symbed.estimators.base import FormulaEstimator
from symbed.formula.formula import Formula
from symbed.formula.operators import Floats
from symbed.formula.tree import Node, Tree, Variable, substitute
from symbed.model.model import Fitted, Head
from symbed.tables.target import class_target, numeric_target


class _Predicting(FormulaEstimator):
    @property
    def _head(self) -> Head:
        head = self._fitted.model.head
        assert head is not None
        return head

    def _equations(self) -> list[Formula]:
        model = self._fitted.model
        features: dict[Node, Tree] = {
            Variable(name): tree
            for name, tree in zip(model.feature_names, model.features, strict=True)
        }
        return [Formula(substitute(tree, features)) for tree in self._head.trees]

    def _features(self, X: Any) -> Floats:
        # `transform` may have been set to give a data frame.
        check_is_fitted(self)
        return self._fitted.transform(self._table(X, self._fitted.columns))

    def predict(self, X: Any) -> NDArray[Any]:
        """The prediction for each row."""
        features = self._features(X)
        return self._head.predict(features)


class Regressing(RegressorMixin, _Predicting):
    _read_target = staticmethod(numeric_target)

    def _adopt(self, fitted: Fitted) -> Self:
        super()._adopt(fitted)
        (self.equation_,) = self._equations()
        return self


class Classifying(ClassifierMixin, _Predicting):
    _read_target = staticmethod(class_target)

    def _adopt(self, fitted: Fitted) -> Self:
        super()._adopt(fitted)
        self.classes_ = np.array(self._head.classes)
        scores = dict(zip(self._head.classes, equations := self._equations(), strict=True))
        self.equation_ = equations[1] if len(equations) == 2 else scores
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The chance of each of `classes_`, for each row."""
        features = self._features(X)
        return softmax(self._head.scores(features), axis=1)
