"""Registration of activations, rules and synapse classes, for files and the compiled engine."""

import inspect
from contextlib import suppress
from typing import Any, Self

from neurosim.errors import InvalidValueError
from neurosim.model.plasticity import HebbSynapse, OjaSynapse, STDPSynapse
from neurosim.model.synapse import Synapse, get_synapse_type_name
from neurosim.validation import check_choice

# The names that textbooks and other libraries use. The error for one gives our name.
_SYNONYMS = {
    **dict.fromkeys(["adaline", "lms", "widrow-hoff"], "delta"),
    **dict.fromkeys(["heaviside", "hardlim", "threshold"], "step"),
    "logistic": "sigmoid",
    "identity": "linear",
}

# By the value of a synapse's key `type`.
SYNAPSE_TYPES: dict[str, type[Synapse]] = {
    get_synapse_type_name(cls): cls for cls in (HebbSynapse, OjaSynapse, STDPSynapse)
}
_REGISTRIES: dict[type, dict[str, Any]] = {}  # one for each direct subclass of `Registrable`
_SOURCES: dict[type, dict[str, str]] = {}  # for each user-defined class, file contents by filename


class Registrable:
    """The base class of activations and learning rules: it has a name, and can be found by it."""

    @property
    def name(self) -> str:
        """The name of the class in lower case, without a final `Rule`."""
        return type(self).__name__.removesuffix("Rule").lower()

    @property
    def is_registered(self) -> bool:
        """Whether its exact class is registered. A subclass may compute something else."""
        return type(self) is type(get_registry(type(self)).get(self.name))

    @classmethod
    def resolve(cls, value: object) -> Self:
        """Return an instance of this class, given an instance, a subclass or a registered name."""
        if isinstance(value, type) and issubclass(value, cls):
            return _instantiate_without_arguments(value)
        if isinstance(value, cls):
            return value
        registry: dict[str, Self] = get_registry(cls)
        name = str(value).lower()
        if name not in registry and _SYNONYMS.get(name) in registry:
            raise InvalidValueError(
                f"{value!r} is called {_SYNONYMS[name]!r} here", id="unknown_choice", value=value
            )
        return registry[check_choice(value, registry)]

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def get_registry(cls: type) -> dict[str, Any]:
    """Return the live table of activations or of rules, whichever `cls` is, by name."""
    base = cls.__mro__[cls.__mro__.index(Registrable) - 1]
    return _REGISTRIES.setdefault(base, {})


def register[Class: type](kind: Class) -> Class:
    """Register a subclass of `Activation`, `Rule` or `Synapse`. Use it as `@ns.register`.

    It can then be named in scenarios and options, and it also runs on the compiled engine. For
    that, its methods may use only arithmetic, `math`, and numeric attributes.

    Parameters
    ----------
    kind : type
        The class. An activation or a rule must be instantiable without arguments.

    Returns
    -------
    type
        The same class.

    Examples
    --------
    >>> import neurosim as ns
    >>> @ns.register  # doctest: +SKIP
    ... class Halved(ns.Linear):
    ...     def value(self, z):
    ...         return z / 2
    >>> ns.Neuron(0, "halved").respond([3.0]).output  # doctest: +SKIP
    1.5
    """
    registry: dict[str, Any]
    if isinstance(kind, type) and issubclass(kind, Synapse):
        registry = SYNAPSE_TYPES
        name = get_synapse_type_name(kind)
        entry: Any = kind
    elif isinstance(kind, type) and issubclass(kind, Registrable):
        registry = get_registry(kind)
        entry = instance = _instantiate_without_arguments(kind)
        name = instance.name
    else:
        raise InvalidValueError(
            f"register requires a subclass of Activation, Rule or Synapse, got {kind!r}"
        )
    if name in registry and is_built_in(registry[name]):
        raise InvalidValueError(f"{name!r} is built in; give the class another name")
    registry[name] = entry
    if not is_built_in(kind):
        _SOURCES[kind] = _read_class_source_files(kind)
    return kind


def is_built_in(value: object) -> bool:
    """Return whether a class, or an instance's class, is part of neurosim."""
    cls = value if isinstance(value, type) else type(value)
    return cls.__module__.startswith("neurosim.")


def get_source_text_at_registration(instance: object, filename: str) -> str:
    """Return a file's text as it was when the instance's class was registered, or else ""."""
    return _SOURCES.get(type(instance), {}).get(filename, "")


def _read_class_source_files(cls: type) -> dict[str, str]:
    """Return the files that define the methods. They may be edited before they are compiled."""
    sources = {}
    for base in cls.__mro__:
        for function in filter(inspect.isfunction, vars(base).values()):
            with suppress(OSError):  # code from `exec` or standard input has no source
                lines, _ = inspect.findsource(function.__code__)
                sources[function.__code__.co_filename] = "".join(lines)
    return sources


def _instantiate_without_arguments[Kind: Registrable](cls: type[Kind]) -> Kind:
    try:
        return cls()
    except TypeError as error:
        raise InvalidValueError(f"cannot instantiate {cls.__name__}: {error}") from None
