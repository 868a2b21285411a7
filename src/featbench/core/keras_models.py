"""What a user's Keras model predicts, as its loss and its last layer tell.

Keras is never imported here, and all of this holds for both Keras 2 and Keras 3.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeGuard

from .links import Link
from .types import Array, Estimator

CROSS_ENTROPY = re.compile("crossentropy|^bce$")
REGRESSION = re.compile("^mean|^m(se|ae|ape|sle)$|huber|logcosh|poisson|cosine")
KEEP_THEIR_INPUT = ("Dropout", "Flatten", "Identity", "Reshape")


class Loss(NamedTuple):
    """The loss that a model was compiled with, however it was stated."""

    name: str  # in lower case and without underscores; empty if there is none
    from_logits: bool
    is_built_in: bool  # the name of any other proves nothing


def is_network(estimator: object) -> TypeGuard[Estimator]:
    """Tell whether this is a Keras model."""
    return hasattr(estimator, "layers") and any(map(_is_from_keras, type(estimator).__mro__))


def is_compiled(network: Estimator) -> bool:
    """Tell whether the model can be fitted."""
    return getattr(network, "optimizer", None) is not None


def only_one(value: object) -> object:
    """Unwrap a list or a dict with one item, as Keras takes and gives for one output."""
    items = list(value.values()) if isinstance(value, Mapping) else value
    return only_one(items[0]) if isinstance(items, list) and len(items) == 1 else value


def link_of(network: Estimator, classes: Array | None) -> Link:
    """Say what the network's output stands for, on a table with these classes."""
    loss, activation, width = _loss(network), _last_activation(network), _width(network)
    has_class_columns = classes is not None and width == len(classes)
    if activation == "softmax":
        return Link.PROBABILITY
    if loss.is_built_in and REGRESSION.search(loss.name):
        return Link.NUMBER
    is_cross_entropy = loss.is_built_in and CROSS_ENTROPY.search(loss.name)
    if activation == "sigmoid":  # Keras then ignores from_logits
        if width > 1:
            return Link.ONE_VS_REST
        return Link.PROBABILITY if is_cross_entropy else Link.FRACTION.on(classes)
    if loss.from_logits:
        return Link.LOGIT
    if is_cross_entropy:
        return Link.PROBABILITY
    if loss.is_built_in and "hinge" in loss.name:
        return Link.MARGIN
    return Link.LOGIT if has_class_columns else Link.UNKNOWN.on(classes)


def takes_one_hot(network: Estimator) -> bool:
    """Tell whether the loss needs a column for each class as its target, and not their codes."""
    loss = _loss(network)
    if "sparse" in loss.name:
        return False
    return "categorical" in loss.name or (loss.is_built_in and _width(network) > 1)


def _is_from_keras(defined: object) -> bool:
    return defined.__module__.partition(".")[0] in ("keras", "tf_keras")


def _loss(network: Estimator) -> Loss:
    stated = only_one(getattr(network, "loss", None))
    if isinstance(stated, tuple) and len(stated) == 1:
        (stated,) = stated
    settings: Mapping[str, object] = getattr(stated, "_fn_kwargs", getattr(stated, "__dict__", {}))
    # A loss object's own name is the user's to choose, unlike that of the function inside it.
    function = getattr(stated, "fn", stated)
    if isinstance(function, partial):
        settings, function = function.keywords, function.func
    if function is None or isinstance(function, str):
        name, is_built_in = function or "", function is not None
    else:
        name = getattr(function, "__name__", type(function).__name__)
        is_built_in = _is_from_keras(function)
    return Loss(name.lower().replace("_", ""), bool(settings.get("from_logits")), is_built_in)


def _last_activation(network: Estimator) -> str:
    """Name the function that ends the network, or return "" if that cannot be seen."""
    # A subclass of Model may call its layers in any order, and apply anything to their result.
    if not {"Sequential", "Functional"} & {base.__name__ for base in type(network).__mro__}:
        return ""
    for layer in reversed(network.layers):
        if is_network(layer):
            return _last_activation(layer)
        kind = type(layer).__name__
        activation = getattr(getattr(layer, "activation", None), "__name__", kind.lower())
        if kind not in KEEP_THEIR_INPUT and (kind, activation) != ("Activation", "linear"):
            return activation
    return ""


def _width(network: Estimator) -> int:
    """Count the numbers that the network gives for each row."""
    with suppress(AttributeError, RuntimeError, ValueError):  # it has no shape until it is built
        if isinstance(shape := only_one(network.output_shape), tuple):
            return int(shape[-1] or 1)
    return next((layer.units for layer in reversed(network.layers) if hasattr(layer, "units")), 1)
