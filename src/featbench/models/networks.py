"""The two Keras models: the paper's network, and a small one left at the library's defaults."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf


class _Network:
    widths: Sequence[int]

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def _build(self, columns: int, optimizer: Any, **compiling: Any) -> Any:
        dense = partial(keras.layers.Dense, dtype="float32")  # whatever policy a user's module set
        hidden = [dense(width, "relu") for width in self.widths]
        self.network_ = keras.Sequential([keras.Input((columns,)), *hidden, dense(1)])
        self.network_.compile(optimizer, "mse", jit_compile=False, **compiling)
        return self.network_

    def predict(self, X: Any) -> Any:
        # Calling the network skips the graph tracing that would cost more than the predictions.
        chunks = np.array_split(np.asarray(X, np.float32), len(X) // 5_000 + 1)
        return np.concatenate([keras.ops.convert_to_numpy(self.network_(X)) for X in chunks])


class PaperNetwork(_Network):
    """Adam with warm-up and cosine decay, for a fixed number of steps on raw inputs."""

    widths = (400, 200, 100, 50, 25)
    batch = 128
    epochs = 30
    peak_rate = 0.005
    min_steps = 900  # so that a learning curve measures lack of rows, not lack of training

    def fit(self, X: Any, y: Any) -> None:
        steps = max(self.min_steps, self.epochs * (len(X) // self.batch))
        warm_up = steps // 15
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, steps - warm_up, warmup_target=self.peak_rate, warmup_steps=warm_up
        )
        adam = keras.optimizers.Adam(rate, beta_2=0.99)
        network = self._build(X.shape[1], adam, steps_per_execution=self.epochs)
        network.fit(self._batches(X, y, steps), shuffle=False, verbose=0)

    def _batches(self, X: Any, y: Any, steps: int) -> Any:
        """Every epoch's shuffled batches as one pass, which spares Keras's set-up per epoch."""
        rng, needed = np.random.default_rng(self.seed), steps * self.batch
        order = np.concatenate([rng.permutation(len(X)) for _ in range(needed // len(X) + 1)])
        inputs, targets = tf.constant(X, tf.float32), tf.constant(y[:, None], tf.float32)
        rows = tf.data.Dataset.from_tensor_slices(order[:needed].reshape(steps, self.batch))
        options = tf.data.Options()
        options.autotune.enabled = False
        options.experimental_optimization.inject_prefetch = False
        return rows.map(lambda i: (tf.gather(inputs, i), tf.gather(targets, i))).with_options(
            options
        )


class DefaultNetwork(_Network):
    widths = (64, 32)
    epochs = 10

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> None:
        # One call an epoch gives the same weights as one a batch, without the calls' cost.
        network = self._build(X.shape[1], "adam", steps_per_execution=-(-len(X) // 32))
        network.fit(X, y, sample_weight=sample_weight, epochs=self.epochs, verbose=0)
