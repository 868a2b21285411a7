"""The two Keras models: the paper's network, and a small one left at the library's defaults."""

import math
from collections.abc import Sequence
from functools import partial

import keras
import numpy as np
import tensorflow as tf
from packaging.version import Version

from ..core.types import Floats

MOST_ROWS_PER_CALL = 5_000
KERAS_BATCH_SIZE = 32  # its default
# These releases write out every step of a call, which is slow, and raises beyond 32 steps.
UNROLLS_STEPS = (3, 0) <= Version(keras.__version__).release < (3, 7)
# Keras 2 has no `ops`, and runs only on TensorFlow, whose tensors numpy can read.
to_numpy = keras.ops.convert_to_numpy if hasattr(keras, "ops") else np.asarray


class _Network:
    """A fully connected regressor with ReLU layers. A subclass gives their widths and `fit`."""

    widths: Sequence[int]

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def _build(self, columns: int, optimizer: object, steps_per_execution: int) -> keras.Model:
        # The type is stated because a user's module may have set a mixed-precision policy.
        dense = partial(keras.layers.Dense, dtype="float32")
        hidden = [dense(width, "relu") for width in self.widths]
        self.network_ = keras.Sequential([keras.Input((columns,)), *hidden, dense(1)])
        self.network_.compile(
            optimizer, "mse", jit_compile=False, steps_per_execution=steps_per_execution
        )
        return self.network_

    def predict(self, X: Floats) -> Floats:
        # Calling the network skips the graph tracing that would cost more than the predictions.
        chunks = np.array_split(np.asarray(X, np.float32), len(X) // MOST_ROWS_PER_CALL + 1)
        outputs = [to_numpy(self.network_(chunk)) for chunk in chunks]
        return np.concatenate(outputs)


class PaperNetwork(_Network):
    """The paper's network, trained on raw inputs by Adam with warm-up and cosine decay."""

    widths = (400, 200, 100, 50, 25)
    batch = 128
    epochs = 30
    peak_rate = 0.005
    min_steps = 900  # so that a learning curve measures lack of rows, not lack of training

    def fit(self, X: Floats, y: Floats) -> None:
        steps = max(self.min_steps, self.epochs * (len(X) // self.batch))
        warm_up = steps // 15
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, steps - warm_up, warmup_target=self.peak_rate, warmup_steps=warm_up
        )
        adam = keras.optimizers.Adam(rate, beta_2=0.99)
        network = self._build(X.shape[1], adam, steps_per_execution=self.epochs)
        network.fit(self._batches(X, y, steps), shuffle=False, verbose=0)

    def _batches(self, X: Floats, y: Floats, steps: int) -> tf.data.Dataset:
        """Chain all epochs' shuffled batches into one pass, to spare Keras's set-up per epoch."""
        rng = np.random.default_rng(self.seed)
        rows_needed = steps * self.batch
        shuffles = [rng.permutation(len(X)) for _ in range(rows_needed // len(X) + 1)]
        rows_by_step = np.concatenate(shuffles)[:rows_needed].reshape(steps, self.batch)
        inputs, targets = tf.constant(X, tf.float32), tf.constant(y[:, None], tf.float32)
        batches = tf.data.Dataset.from_tensor_slices(rows_by_step).map(
            lambda rows: (tf.gather(inputs, rows), tf.gather(targets, rows))
        )
        options = tf.data.Options()
        options.autotune.enabled = False
        options.experimental_optimization.inject_prefetch = False
        return batches.with_options(options)


class DefaultNetwork(_Network):
    """A small network that keeps Keras's defaults, so that the gate sees when they change."""

    widths = (64, 32)
    epochs = 10

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> None:
        # Running a whole epoch in one call gives the same weights, without a call for each batch.
        steps = 1 if UNROLLS_STEPS else math.ceil(len(X) / KERAS_BATCH_SIZE)
        network = self._build(X.shape[1], "adam", steps_per_execution=steps)
        network.fit(X, y, sample_weight=sample_weight, epochs=self.epochs, verbose=0)
