"""The synapse classes that files can name, and the parameters that create an instance of one."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any

from neurosim.errors import InvalidValueError, add_error_key, make_unknown_name_error
from neurosim.model.element import Scalar
from neurosim.model.registry import SYNAPSE_TYPES, is_built_in
from neurosim.model.subclasses import get_added_attributes
from neurosim.model.synapse import Synapse, get_synapse_type_name
from neurosim.validation import check_choice


def resolve_synapse_class(value: type[Synapse] | str | None) -> type[Synapse]:
    """Return the class for a subclass of `Synapse` or its registered name; for None, `Synapse`."""
    if value is None:
        return Synapse
    if isinstance(value, type) and issubclass(value, Synapse):
        return value
    with add_error_key("type"):
        return SYNAPSE_TYPES[check_choice(value, SYNAPSE_TYPES)]


def is_registered_synapse_class(cls: type[Synapse]) -> bool:
    """Return whether exactly `cls` is registered. A subclass may compute something else."""
    return SYNAPSE_TYPES.get(get_synapse_type_name(cls)) is cls


@cache
def get_parameter_defaults(cls: type[Synapse]) -> Mapping[str, Any]:
    """Return the default of each keyword of the constructor, following `**options` upwards."""
    defaults: dict[str, Any] = {}
    for ancestor in cls.__mro__:
        if "__init__" not in vars(ancestor):
            continue
        _, *parameters = inspect.signature(vars(ancestor)["__init__"]).parameters.values()
        named = {
            parameter.name: parameter.default
            for parameter in parameters
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        }
        defaults = defaults | named | defaults  # the subclass's default wins
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters):
            break
    return defaults


def create_synapse(cls: type[Synapse], parameters: Mapping[str, Any]) -> Synapse:
    """Return `cls(**parameters)`. A base setting that the constructor lacks is assigned after."""
    keywords = get_parameter_defaults(cls)
    known_names = {**Synapse.SETTINGS, **keywords}
    for name in parameters:
        if name not in known_names:
            with add_error_key(name):
                raise make_unknown_name_error(f"{cls.__name__} parameter", name, known_names)
    for name, default in keywords.items():
        if default is inspect.Parameter.empty and name not in parameters:
            raise InvalidValueError(f"{cls.__name__} requires the parameter {name!r}")
    synapse = cls(**{name: value for name, value in parameters.items() if name in keywords})
    synapse.require_initialized()
    for name in parameters.keys() - keywords.keys():
        setattr(synapse, name, parameters[name])
    return synapse


def serialize_synapse_parameters(synapse: Synapse) -> dict[str, Scalar]:
    """Return the weight and the other non-default parameters that recreate a subclass's instance.

    Raise an error if a file cannot hold its class, or if no parameters give its current state.
    """
    cls = type(synapse)
    if not is_registered_synapse_class(cls):
        raise _make_unsavable_error(synapse, "its class is not registered with @ns.register")
    defaults = {**get_parameter_defaults(Synapse), **get_parameter_defaults(cls), "weight": None}
    values = {name: getattr(synapse, name, default) for name, default in defaults.items()}
    values["weight"] = synapse._weight  # not masked by a veto
    parameters = {
        name: value
        for name, value in values.items()
        if isinstance(value, Scalar) and value != defaults[name]
    }
    try:
        recreated = create_synapse(cls, parameters)
    except InvalidValueError as error:
        raise _make_unsavable_error(synapse, error.message) from None
    if not is_built_in(cls):
        expected = _get_all_attributes(synapse)
        actual = _get_all_attributes(recreated)
        for name in expected | actual:
            value = expected.get(name)
            if not isinstance(value, Scalar | None) or value != actual.get(name):
                raise _make_unsavable_error(synapse, f"no parameter restores its {name!r}")
    return parameters


def _get_all_attributes(synapse: Synapse) -> dict[str, Any]:
    settings = {name: getattr(synapse, name) for name in Synapse.SETTINGS}
    return settings | get_added_attributes(synapse)


def _make_unsavable_error(synapse: Synapse, reason: str) -> InvalidValueError:
    return InvalidValueError(
        f"this format cannot hold the {type(synapse).__name__} {synapse.source!r} -> "
        f"{synapse.target!r}: {reason}; build the network in a .py scenario, or pickle it",
        id="not_serializable",
    )
