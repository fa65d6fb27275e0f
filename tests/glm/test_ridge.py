import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from symbed.glm.ridge import press


def test_press_is_the_error_of_refitting_without_each_row():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(15, 4)), rng.normal(size=(15, 2))
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    left, singular, _ = np.linalg.svd(X, full_matrices=False)
    penalties = np.array([0.1, 10])
    refitted = [cross_val_predict(Ridge(penalty), X, Y, cv=LeaveOneOut()) for penalty in penalties]

    errors = press(left, singular**2 / (singular**2 + penalties[:, None]), Y)
    assert errors == pytest.approx([((Y - predicted) ** 2).sum() for predicted in refitted])
