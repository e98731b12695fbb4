"""Translate a user's activation, rule or synapse into code that numba runs exactly as Python does.

numba differs from Python in ways that change results: it freezes global variables when it
compiles, and it returns NaN or infinity where Python raises an exception. So a translation is
self-contained (globals become constants, and the methods and functions that it calls are
included), and it passes every intermediate result through `require_finite`. Python's integers are
unbounded, so arithmetic on them also passes through `require_exact`. Anything but float arithmetic
is rejected, and runs on the events engine.
"""

import ast
import builtins
import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from textwrap import indent
from types import FunctionType, ModuleType
from typing import TypeGuard

import numpy as np

from neurosim.model.activations import Activation
from neurosim.model.arithmetic import MAX_EXACT_INTEGER
from neurosim.model.plasticity import BoundedSynapse
from neurosim.model.registry import Registrable, get_source_text_at_registration
from neurosim.model.rules import Attempt
from neurosim.model.subclasses import ElementGroup, has_learning_rule, list_signal_overrides
from neurosim.model.synapse import Synapse

_UNARY_MATH = """exp expm1 log log1p log2 log10 sqrt fabs erf erfc
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"""
_BINARY_MATH = "pow atan2 hypot copysign"

# What a call becomes, by function and argument count. Rounding stays in float64, because numba's
# integers overflow.
_CALLS: dict[tuple[object, int], str] = {
    **{(getattr(math, name), 1): f"math.{name}" for name in _UNARY_MATH.split()},
    **{(getattr(math, name), 2): f"math.{name}" for name in _BINARY_MATH.split()},
    **{(function, count): function.__name__ for function in (min, max) for count in range(2, 9)},
    (abs, 1): "abs",
    (float, 1): "float",
    (pow, 2): "math.pow",
    (math.floor, 1): "np.floor",
    (math.ceil, 1): "np.ceil",
    (math.trunc, 1): "np.trunc",
    (int, 1): "np.trunc",
    (round, 1): "np.rint",
}
_ROUNDING_CALLS = ("np.floor", "np.ceil", "np.trunc", "np.rint")
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_ATTEMPT_NUMBERS = {
    *(field for field in Attempt._fields if field != "activation"),
    *(f"activation.{name}" for name in ("lowest", "midpoint", "off", "all_or_none")),
}
_MAX_FUNCTIONS = 50  # also ends a recursion

# The kinds of value that a parameter can hold. Local variables hold only numbers.
NUMBER, SELF, ATTEMPT = "number", "self", "attempt"


type Formula = Registrable | Synapse  # an object whose methods are translated


class TranslationError(Exception):
    """The formula uses something other than float arithmetic. The message says what."""


def get_numeric_attributes(formula: Formula) -> list[str]:
    """Return the names of the attributes that a kernel can read from `self`."""
    return [
        name
        for name in dir(formula)
        if not _get_user_property_getter(formula, name)
        and _is_float64_compatible(getattr(formula, name, None))
    ]


def _get_user_property_getter(formula: Formula, name: str) -> FunctionType | None:
    """Return the getter of a user's property, whose value may differ on each access."""
    descriptor = getattr(type(formula), name, None)
    getter = descriptor.fget if isinstance(descriptor, property) else None
    if isinstance(getter, FunctionType) and not str(getter.__module__).startswith("neurosim."):
        return getter
    return None


def _is_float64_compatible(value: object) -> TypeGuard[float]:
    """Return whether `value` computes as a float64 does. A float32 or a `Fraction` does not."""
    if isinstance(value, int | np.int64):
        return abs(int(value)) < MAX_EXACT_INTEGER
    return isinstance(value, float)


def translate_formula_for_numba(formula: Formula) -> str:
    """Return a module that defines `value` and `derivative`, or `error`, as plain functions.

    The module expects the names `math`, `np`, `jit_helper`, `require_finite` and `require_exact`.
    """
    module = _FormulaTranslator(formula)
    if isinstance(formula, Activation):
        methods = {"value": NUMBER, "derivative": NUMBER}
    else:
        methods = {"error": ATTEMPT}
    exports = [
        f"{name} = {module.add_translated_function(module.get_method(name), [SELF, kind])}"
        for name, kind in methods.items()
    ]
    return "\n".join([*module.definitions, *exports])


def list_synapse_fields(synapse: Synapse) -> list[str]:
    """Return the attributes that a kernel provides for a synapse. Momentum is not among them."""
    return [name for name in get_numeric_attributes(synapse) if not name.endswith("last_change")]


def translate_synapse_class(synapse: Synapse) -> tuple[str, tuple[str, ...]]:
    """Return a module like that of a formula, and the attributes that its methods assign.

    The module defines `carry`, `compute_weight_change`, `STATE_ATTRIBUTES` and `IS_BOUNDED`.
    """
    cls = type(synapse)
    is_bounded = cls.adjust is BoundedSynapse.adjust
    if names := [name for name in list_signal_overrides(cls) if name != "carry"]:
        raise TranslationError(f"{names[0]} is overridden")
    if has_learning_rule(cls) and not is_bounded and cls.adjust is not Synapse.adjust:
        raise TranslationError("adjust is overridden")
    module = _FormulaTranslator(synapse)
    if is_bounded and not {"min_weight", "max_weight"} <= {*module.fields}:
        raise TranslationError("a bound is not a plain number")
    methods = {"carry": [SELF, NUMBER], "compute_weight_change": [SELF, NUMBER, NUMBER]}
    exports = [
        f"{name} = {module.add_translated_function(module.get_method(name), argument_kinds)}"
        for name, argument_kinds in methods.items()
    ]
    state_names = tuple(sorted(module.assigned_fields))
    exports += [f"STATE_ATTRIBUTES = {state_names}", f"IS_BOUNDED = {is_bounded}"]
    return "\n".join([*module.definitions, *exports]), state_names


def check_synapse_group_translatable(group: ElementGroup, first_synapse: Synapse) -> None:
    """Raise `TranslationError` unless the first synapse's translation suits the whole `group`."""
    translate_synapse_class(first_synapse)
    for name in group.attributes.keys() & list_synapse_fields(first_synapse):
        column = group.attributes[name]
        if column.dtype == object and not all(map(_is_float64_compatible, column)):
            raise TranslationError(f"{name} is not a number in every synapse")


class _FormulaTranslator:
    """The translated functions of one formula."""

    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self.definitions: list[str] = []
        self.assigned_fields: set[str] = set()
        self.assignable_fields: set[str] = set()
        if isinstance(formula, Synapse):
            self.fields = list_synapse_fields(formula)
            # An assignment to a setting is checked, and may change more than this synapse.
            settings = {*formula.SETTINGS, "_weight"} - {*getattr(formula, "STATE_ATTRIBUTES", ())}
            self.assignable_fields = {*self.fields} - settings
        else:
            self.fields = get_numeric_attributes(formula)

    def get_method(self, name: str, after: type | None = None) -> FunctionType:
        """Return the formula's method; with `after`, the one that `super()` finds in that class."""
        owner = super(after, self.formula) if after else self.formula
        method = getattr(owner, name, None)
        if getattr(method, "__self__", None) is not self.formula:
            raise TranslationError(f"{name} is not an ordinary method")
        return method.__func__  # type: ignore[no-any-return, union-attr]

    def add_translated_function(self, function: FunctionType, argument_kinds: list[str]) -> str:
        """Translate `function` for arguments of these kinds, and return its new name."""
        index = len(self.definitions)
        if index == _MAX_FUNCTIONS:
            raise TranslationError(f"{function.__name__} is recursive")
        self.definitions.append("")
        name = f"function_{index}"
        self.definitions[index] = _FunctionTranslator(self, function, argument_kinds).translate(
            name
        )
        return name


class _FunctionTranslator:
    """Translates one function. Its variables get the prefix `v_`, so that they shadow nothing."""

    def __init__(
        self, module: _FormulaTranslator, function: FunctionType, argument_kinds: list[str]
    ) -> None:
        self._module = module
        code = function.__code__
        source = get_source_text_at_registration(module.formula, code.co_filename)
        definition = _index_function_definitions(source).get((code.co_name, code.co_firstlineno))
        if definition is None:
            raise TranslationError(f"the source code of {code.co_name} is not with the class")
        self._definition = definition
        parameters = [parameter.arg for parameter in definition.args.args]
        all_parameters = [node for node in ast.walk(definition.args) if isinstance(node, ast.arg)]
        if not len(parameters) == len(all_parameters) == len(argument_kinds):
            raise TranslationError(f"{code.co_name} has optional parameters")
        self._parameters = dict(zip(parameters, argument_kinds, strict=True))
        self._locals = [name for name in code.co_varnames if name not in parameters]
        # With no loops, a variable is assigned above its uses. A caller may pass any number.
        self._integer_variables = set(parameters)
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        self._scopes: list[Mapping[str, object]] = [
            {name: cell.cell_contents for name, cell in cells},
            function.__globals__,
            vars(builtins),
        ]

    def translate(self, name: str) -> str:
        parameters = ", ".join(f"v_{parameter}" for parameter in self._parameters)
        # In Python, an unassigned variable and a missing `return` are errors too.
        lines = [f"v_{variable} = math.nan" for variable in self._locals]
        lines += self._translate_block(self._definition.body)
        lines.append("return require_finite(math.nan)")
        return f"@jit_helper\ndef {name}({parameters}):\n" + indent("\n".join(lines), "    ")

    def _translate_block(self, statements: list[ast.stmt]) -> Iterator[str]:
        for statement in statements:
            yield from self._translate_statement(statement)

    def _translate_statement(self, statement: ast.stmt) -> Iterator[str]:
        match statement:
            case ast.Pass() | ast.Expr(ast.Constant()):
                yield "pass"
            case ast.Return(ast.expr() as value):
                yield f"return {self._translate_with_finite_check(value)}"
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                yield self._translate_assignment(target, value)
            case ast.AugAssign(target, operator, value):
                yield self._translate_assignment(target, ast.BinOp(target, operator, value))
            case ast.If(test, body, otherwise):
                yield f"if {self._translate_with_finite_check(test)}:"
                yield from (f"    {line}" for line in self._translate_block(body))
                yield "else:"
                yield from (f"    {line}" for line in ["pass", *self._translate_block(otherwise)])
            case ast.Raise():
                yield "return require_finite(math.nan)"
            case _:
                raise self._make_unsupported_syntax_error(statement)

    def _translate_assignment(self, target: ast.expr, value: ast.expr) -> str:
        targets, values = [target], [value]
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            targets, values = target.elts, value.elts
        if len(targets) != len(values) or not all(map(self._accept_assignment_target, targets)):
            raise self._make_unsupported_syntax_error(target)
        names = ", ".join(f"v_{ast.unparse(variable)}" for variable in targets)
        assignment = f"{names} = {', '.join(map(self._translate_with_finite_check, values))}"
        self._integer_variables |= {
            ast.unparse(variable)
            for variable, number in zip(targets, values, strict=True)
            if self._may_be_integer(number)
        }
        return assignment

    def _accept_assignment_target(self, target: ast.expr) -> bool:
        """Return whether `target` can be assigned. An attribute is added to the assigned ones."""
        match target:
            case ast.Attribute(ast.Name(owner), name) if self._parameters.get(owner) == SELF:
                self._module.assigned_fields.add(name)
                return name in self._module.assignable_fields
        return self._is_number_variable(target)

    def _may_be_integer(self, node: ast.expr) -> bool:
        """Return False only if Python is certain to evaluate `node` to a float."""
        match node:
            case ast.Name(name) if self._is_variable(node):
                return name in self._integer_variables
            case ast.Constant(value):
                return not isinstance(value, float)
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                return self._may_be_integer(operand)
            case ast.BinOp(_, ast.Div(), _):
                return False
            case ast.BinOp(left, _, right):
                return self._may_be_integer(left) and self._may_be_integer(right)
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("math"), name)):
                return name not in f"{_UNARY_MATH} atan2 hypot copysign float".split()
        return True

    def _translate_with_finite_check(self, node: ast.expr) -> str:
        return f"require_finite({self._translate_expression(node)})"

    def _translate_expression(self, node: ast.expr) -> str:
        def translate_operand(operand: ast.expr) -> ast.expr:
            return ast.Name(self._translate_with_finite_check(operand))

        match node:
            case ast.Name(name) if self._is_number_variable(node):
                return f"v_{name}"
            case ast.Attribute() if self._is_numeric_self_attribute(node):
                return f"v_{ast.unparse(node)}"
            case ast.Attribute(ast.Name(owner), name) if self._parameters.get(owner) == SELF:
                if getter := _get_user_property_getter(self._module.formula, name):
                    return f"{self._module.add_translated_function(getter, [SELF])}(v_{owner})"
                raise self._make_unsupported_syntax_error(node)
            case ast.Constant() | ast.Name() | ast.Attribute():
                if _is_float64_compatible(constant := self._resolve_global(node)):
                    return repr(float(constant)) if math.isfinite(constant) else "math.nan"
            case ast.UnaryOp(ast.USub() | ast.UAdd() | ast.Not() as operator, operand):
                return ast.unparse(ast.UnaryOp(operator, translate_operand(operand)))
            case ast.BinOp(left, operator, right) if isinstance(operator, _ARITHMETIC):
                operands = translate_operand(left), translate_operand(right)
                result = ast.unparse(ast.BinOp(operands[0], operator, operands[1]))
                return f"require_exact({result})" if self._may_be_integer(node) else result
            case ast.BoolOp(operator, values):
                return ast.unparse(ast.BoolOp(operator, list(map(translate_operand, values))))
            case ast.Compare(left, operators, others) if all(
                isinstance(operator, _COMPARISONS) for operator in operators
            ):
                right_operands = list(map(translate_operand, others))
                return ast.unparse(ast.Compare(translate_operand(left), operators, right_operands))
            case ast.IfExp(test, body, otherwise):
                return ast.unparse(ast.IfExp(*map(translate_operand, (test, body, otherwise))))
            case ast.Call(callee, arguments, keywords=[]):
                return self._translate_call(callee, arguments)
        raise self._make_unsupported_syntax_error(node)

    def _translate_call(self, callee: ast.expr, arguments: list[ast.expr]) -> str:
        function: object
        match callee:
            case ast.Attribute(owner, name) if self._classify_argument_type(owner) == SELF:
                function = self._module.get_method(name)
                arguments = [owner, *arguments]
            case ast.Attribute(ast.Call(ast.Name("super"), []), name):
                owner_class = self._scopes[0]["__class__"]
                function = self._module.get_method(name, owner_class)  # type: ignore[arg-type]
                arguments = [ast.Name(next(iter(self._parameters))), *arguments]
            case _:
                function = self._resolve_global(callee)
        kinds = list(map(self._classify_argument_type, arguments))
        if isinstance(function, FunctionType):
            name = self._module.add_translated_function(function, kinds)
        elif set(kinds) == {NUMBER} and (function, len(kinds)) in _CALLS:
            name = _CALLS[function, len(kinds)]
        else:
            raise self._make_unsupported_syntax_error(callee)
        translated = [
            self._translate_with_finite_check(argument)
            if kind == NUMBER
            else f"v_{ast.unparse(argument)}"
            for argument, kind in zip(arguments, kinds, strict=True)
        ]
        call = f"{name}({', '.join(translated)})"
        return f"{call} + 0.0" if name in _ROUNDING_CALLS else call  # an integer is never -0.0

    def _classify_argument_type(self, node: ast.expr) -> str:
        return self._parameters.get(node.id, NUMBER) if isinstance(node, ast.Name) else NUMBER

    def _is_variable(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id in [*self._parameters, *self._locals]

    def _is_number_variable(self, node: ast.expr) -> bool:
        return self._is_variable(node) and self._classify_argument_type(node) == NUMBER

    def _is_numeric_self_attribute(self, node: ast.Attribute) -> bool:
        variable, _, field = ast.unparse(node).partition(".")
        kind = self._parameters.get(variable)
        if kind == SELF:
            return field in self._module.fields
        return kind == ATTEMPT and field in _ATTEMPT_NUMBERS

    def _resolve_global(self, node: ast.expr) -> object:
        """Return the current value of a constant, a global, or a module's attribute."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if not self._is_variable(node):
                for scope in self._scopes:
                    if name in scope:
                        return scope[name]
            case ast.Attribute(owner, name):
                module = self._resolve_global(owner)
                if isinstance(module, ModuleType) and hasattr(module, name):
                    return getattr(module, name)
        raise self._make_unsupported_syntax_error(node)

    def _make_unsupported_syntax_error(self, node: ast.AST) -> TranslationError:
        first_line = ast.unparse(node).splitlines()[0]
        return TranslationError(f"{self._definition.name} uses `{first_line}`")


@lru_cache(maxsize=16)
def _index_function_definitions(source: str) -> dict[tuple[str, int], ast.FunctionDef]:
    """Return a file's functions by name and first line, as code objects identify them."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # such as a notebook cell with a magic command
        return {}
    return {
        (node.name, _get_first_line_number(node)): node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
    }


def _get_first_line_number(definition: ast.FunctionDef) -> int:
    return definition.decorator_list[0].lineno if definition.decorator_list else definition.lineno
