"""Keras models, saved or fitted here, on any release from 2.15 and however their loss is stated."""

from functools import partial

import keras
import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

import featbench
from featbench.core.parameters import fitted_parameters
from featbench.models.presets import PRESETS

losses = keras.losses
RNG = np.random.default_rng(0)
X = RNG.normal(size=(240, 2)).astype(np.float32)
SIGNAL = X[:, 0] + RNG.normal(size=len(X)) / 3
TWO, THREE = (SIGNAL > 0).astype(int), np.digitize(SIGNAL, [-0.5, 0.5])
WEIGHTS = {1: np.array([[3.0], [0]]), 3: np.array([[-2.0, 0, 2], [0, 0, 0]])}
HALVES = [np.split(np.arange(len(X)), 2)] * 2  # `cv` needs at least two folds


def network(loss, activation=None, width=1, last=(), rate=0.0):
    """Make a good classifier. With a rate of 0, fitting leaves it as it is."""
    inputs = keras.Input((2,))
    outputs = (dense := keras.layers.Dense(width, activation, use_bias=False, name="out"))(inputs)
    for layer in last:
        outputs = layer()(outputs)
    model = keras.Model(inputs, outputs)
    dense.set_weights([WEIGHTS[width]])
    if loss is not None:
        model.compile(keras.optimizers.SGD(rate), loss, jit_compile=False)
    return model


def right_log_loss(width, rows=slice(None)):
    logits = X[rows] @ WEIGHTS[width]
    if width == 1:
        return pytest.approx(log_loss(TWO[rows], expit(logits)), rel=1e-4)
    return pytest.approx(log_loss(THREE[rows], softmax(logits, axis=1)), rel=1e-4)


def scored(model, y, **options):
    return featbench.compare(model, model, X, y, jobs=0, **options)[0]


def own_loss(y_true, y_pred):
    return losses.binary_crossentropy(y_true, y_pred)


@pytest.mark.parametrize(
    ("loss", "activation", "width", "last"),
    [
        ("bce", "sigmoid", 1, ()),
        (losses.binary_focal_crossentropy, "sigmoid", 1, ()),
        (losses.BinaryCrossentropy(from_logits=True, name="mine"), None, 1, ()),
        (losses.BinaryCrossentropy(from_logits=True), "sigmoid", 1, ()),
        ([losses.BinaryFocalCrossentropy(from_logits=True)], None, 1, ()),
        ({"out": losses.SparseCategoricalCrossentropy(from_logits=True)}, None, 3, ()),
        (partial(losses.binary_crossentropy, from_logits=True), None, 1, ()),
        (own_loss, "sigmoid", 1, ()),
        (None, "sigmoid", 1, [partial(keras.layers.Activation, "linear")]),
        (None, None, 3, [keras.layers.Softmax]),
        (None, None, 3, ()),
    ],
)
def test_a_keras_classifier_gets_its_log_loss(monkeypatch, loss, activation, width, last):
    model = network(loss, activation, width, last)
    # Calling it gives the same numbers, without the time that `predict` takes for each call.
    monkeypatch.setattr(model, "predict", lambda X: np.asarray(model(X)))
    labels = np.array([*"abc"])[TWO if width == 1 else THREE]
    assert scored(model, labels, cv="prefit").after == right_log_loss(width)


@pytest.mark.parametrize(
    ("loss", "activation", "width"),
    [
        ("bce", "sigmoid", 1),
        ("categorical_crossentropy", "softmax", 3),
        (losses.SparseCategoricalCrossentropy(from_logits=True), None, 3),
    ],
)
def test_a_keras_classifier_is_fitted_on_the_targets_that_its_loss_takes(loss, activation, width):
    make = partial(network, loss, activation, width)
    change = scored(make, (TWO if width == 1 else THREE) + 1, cv=HALVES)
    assert change.after == right_log_loss(width, HALVES[0][1])


@pytest.mark.parametrize("file", ["model.keras", "model.h5"])
@pytest.mark.parametrize("loss", [losses.SparseCategoricalCrossentropy(from_logits=True), None])
def test_a_saved_keras_file_is_read_as_it_was_compiled(project, file, loss):
    network(loss, width=3).save(project.path / file)
    table = np.column_stack([X, THREE + 1])
    np.savetxt(project.path / "t.csv", table, delimiter=",", header="a,b,y", comments="")
    project.settings(f"""
        tables.t = {{ file = "t.csv", target = "y" }}
        models.live = {{ saved = "{file}", tables = ["t"] }}
    """)
    project.record(jobs=0).assert_ok()
    (change,) = project.check(jobs=0)
    assert (change.verdict, change.after) == ("identical", right_log_loss(3))


def test_a_keras_hinge_loss_gives_labels_alone():
    change = scored(network("squared_hinge"), TWO, cv="prefit")
    assert change.after == pytest.approx(np.mean((X[:, 0] > 0) != TWO))


def test_a_keras_output_that_may_be_a_logit_or_a_number_is_refused():
    bare = network(None)
    with pytest.raises(featbench.BadInput, match="not known to be on the target's scale"):
        scored(bare, TWO)
    right = np.sqrt(np.mean((3 * X[:, 0] - SIGNAL) ** 2))
    assert scored(bare, SIGNAL).after == pytest.approx(right, rel=1e-4)
    with pytest.raises(featbench.BadInput, match="until it is compiled"):
        scored(bare, SIGNAL, cv=HALVES)


def test_a_keras_regression_on_two_values_stays_one():
    right = np.sqrt(np.mean((expit(3 * X[:, 0]) - TWO) ** 2))
    assert scored(network("mse", "sigmoid"), TWO, cv="prefit").after == pytest.approx(right, 1e-4)


def test_the_keras_preset_learns_and_its_seed_decides_it():
    def nrmsd(seed):
        return featbench.evaluate(PRESETS["keras"].build, "difference", rows=2000, seed=seed).nrmsd

    assert nrmsd(0) == nrmsd(0) < 0.2


def test_a_compiled_keras_model_is_copied_with_its_optimizer():
    slow, fast = (network("mse", rate=rate) for rate in (0.0, 0.3))
    (change,) = featbench.compare(slow, fast, X, SIGNAL, cv=HALVES, jobs=0)
    assert (change.verdict, "optimizer.learning_rate" in change.causes.parameters) == (
        "better",
        True,
    )
    assert fast.get_weights()[0].tolist() == WEIGHTS[1].tolist()


def test_a_model_is_not_keras_for_having_layers():
    class Mean:
        layers = 2

        def fit(self, X, y):
            self.mean_ = y.mean()

        def predict(self, X):
            return np.full(len(X), self.mean_)

    assert scored(Mean(), SIGNAL, cv=HALVES).verdict == "identical"


def test_a_keras_rate_is_written_the_same_by_each_release():
    shown = fitted_parameters(network("mse", rate=0.001))
    assert shown["optimizer.learning_rate"] == "0.0010000000474974513"
