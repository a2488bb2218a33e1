"""What is served from arrays equals what the library that fitted it would answer."""

import lightgbm
import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.naive_bayes import GaussianNB

from models.families import fitted, served
from models.families.kernels import dense, neighbour_votes
from models.vessel_type.classifier import CANDIDATES, candidate_odds
from models.vessel_type.training import FAMILIES, cross_validate


def blobs(seed, count=240, classes=3, apart=2.0):
    random = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    features = (random.normal(size=(count, 6)) + apart * np.eye(6)[labels]).astype("f4")
    return features, labels


@pytest.mark.parametrize("seed", range(3))
def test_dense(seed):
    random = np.random.default_rng(seed)
    inputs, weights = (
        random.normal(size=(5, 9)).clip(0).astype("f4"),
        random.normal(size=(9, 3 + 17 * seed)).astype("f4"),
    )
    np.testing.assert_allclose(dense(inputs, weights, weights[0]), inputs @ weights + weights[0], atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_neighbours(seed):
    (known, labels), asked = blobs(seed), blobs(seed + 9, 20)[0]
    votes = np.zeros((20, 3), "f4")
    neighbour_votes(asked, np.ascontiguousarray(known.T), labels.astype("u4"), 7, votes)
    nearest = np.linalg.norm(asked[:, None] - known, axis=2).argsort(axis=1)[:, :7]
    np.testing.assert_allclose(votes, [np.bincount(labels[row], 1 / np.arange(1, 8), 3) for row in nearest], atol=1e-5)


@pytest.mark.parametrize("objective", ["multiclass", "multiclassova"])
def test_boosted_trees(objective):
    (features, labels), asked = blobs(0), blobs(1)[0]
    features[::5, 0] = asked[::3, 0] = np.nan
    parameters = {"objective": objective, "num_class": 3, "verbose": -1, "min_data_in_leaf": 3, "num_threads": 1}
    model = lightgbm.train(parameters, lightgbm.Dataset(served.for_trees(features), labels), 15)
    expected = model.predict(served.for_trees(asked), raw_score=True)
    np.testing.assert_allclose(served.FAMILIES["trees"](fitted.tree_arrays(model), asked, None), expected, atol=1e-5)


def test_forest_and_naive_bayes():
    (features, labels), asked = blobs(0), blobs(1)[0]
    task = fitted.Task(features, features, labels, True, 0)
    forest = ExtraTreesClassifier(5, max_features=0.3, max_leaf_nodes=4000, random_state=0).fit(features[:, 2:], labels)
    answers = served.FAMILIES["trees"](fitted.forest(task, 4, 5), asked, None)
    np.testing.assert_allclose(answers, forest.predict_proba(asked[:, 2:]), atol=1e-5)
    answers = served.sigmoid(served.FAMILIES["bayes"](fitted.bayes(task), None, asked))
    expected = GaussianNB(var_smoothing=1e-3).fit(features, labels == 1).predict_proba(asked)
    np.testing.assert_allclose(answers[:, 1], expected[:, 1], atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_every_family_of_the_gear_ensemble_learns(classes):
    families = {"deep": lambda task: fitted.networks(task, (16, 8), 5), "radial": fitted.radial}
    arrays = fitted.fit(*blobs(0, classes=classes, apart=4), families, False, 0)
    asked, truth = blobs(1, classes=classes, apart=4)
    right = served.Members(arrays, 6).log_odds(asked).argmax(axis=2) == truth[:, None]
    assert (right.mean(axis=0) > 0.9).all()


def test_cross_validation_cannot_learn_random_labels(monkeypatch):
    for name in ("shallow", "deep"):
        monkeypatch.setitem(FAMILIES, name, lambda task: fitted.networks(task, (4,), 1))
    features, labels = blobs(0, 800, classes=2, apart=0)
    _, answers = cross_validate(features, labels, np.arange(800) // 2 % 4, 0)
    assert ((answers.argmax(axis=2) == labels[:, None]).mean(axis=0) < 0.57).all()


def test_the_vote_is_the_majoritys():
    members = np.array([[[9, -9], [9, -9], [-1, 1], [-1, 1], [-1, 1]]], "f4")
    arrays = {"prior": np.zeros(2, "f4"), **fitted.as_layer("stack", np.zeros((10, 2)), np.zeros(2))}
    assert (candidate_odds(members, arrays)[0, CANDIDATES.index("vote")] >= 0).tolist() == [False, True]
