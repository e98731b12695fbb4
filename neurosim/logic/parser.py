"""Parsing formulas such as `a and not b` or `A'B + C`, and truth columns such as "01x0"."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import chain

import numpy as np
from lark import Lark, Token, Transformer, UnexpectedToken

from neurosim import limits
from neurosim.errors import InvalidValueError, add_error_key, make_unknown_name_error
from neurosim.logic.formula import Formula, Instruction, Reuse, TruthColumn, Variable
from neurosim.logic.notation import reject_possible_product_names, tokenize_formula

# By increasing precedence. `nand` and `nor` are not associative, so they cannot be chained.
_GRAMMAR = r"""
?iff: implies | iff IFF implies                    -> iff
?implies: either | either IMPLIES implies          -> implies
?either: any_of | exclusive NOR exclusive          -> nor
?any_of: exclusive | any_of OR exclusive           -> or
?exclusive: both | exclusive XOR both              -> xor
          | exclusive XNOR both                    -> iff
?both: all_of | negation NAND negation             -> nand
?all_of: negation | all_of AND negation            -> and
?negation: primed | NOT negation                   -> not
?primed: atom | primed PRIME                       -> not
?atom: OPEN iff CLOSE                              -> remove_brackets
     | NUMBER                                      -> make_constant
     | (NAME | QUOTED) LAG?                        -> make_variable

%declare IFF IMPLIES NOR OR XOR XNOR NAND AND NOT PRIME OPEN CLOSE NUMBER NAME QUOTED LAG
"""
_OVERBARS = "\N{COMBINING MACRON}\N{COMBINING OVERLINE}\N{MACRON}\N{OVERLINE}"

type _Postfix = list[Instruction]


class _PostfixBuilder(Transformer[Token, _Postfix]):
    """Lark calls the method that has the name of a rule's alias."""

    def make_constant(self, tokens: list[Token]) -> _Postfix:
        (text,) = tokens
        if text not in ("0", "1"):
            raise InvalidValueError(
                f"{text} is not 0 or 1; "
                f"a name that starts with a digit goes in backticks: `{text}`",
                id="formula_syntax",
            )
        return [text == "1"]

    def make_variable(self, tokens: list[Token]) -> _Postfix:
        name = tokens[0].strip("`")
        if len(tokens) == 1:
            return [Variable(name)]
        return [Variable(name, int(re.sub(r"\D", "", tokens[1]) or 0))]

    def remove_brackets(self, children: list[_Postfix]) -> _Postfix:
        return children[1]

    def __default__(self, data: str, children: list[_Postfix | Token], meta: object) -> _Postfix:
        postfix, *others = (child for child in children if isinstance(child, list))
        postfix += [*chain.from_iterable(others), str(data)]  # in place, to take linear time
        return postfix


@cache
def _get_formula_parser() -> Lark:
    return Lark(_GRAMMAR, start="iff", parser="lalr", lexer="basic", transformer=_PostfixBuilder())


def parse_formula(
    text: str,
    names: Collection[str] | None = None,
    subformulas: Mapping[str, Formula] | None = None,
) -> Formula:
    """Parse a formula such as `a and not b`, `A'B + AB'` or `warm[t-1] or cool[t-3]`.

    `names` are the names that it may use, if they are known, and decide whether AB is a product.
    `subformulas` is a result of `parse_named_subformulas`.
    """
    subformulas = subformulas or {}
    formula = _parse_formula_syntax(text, None if names is None else {*names, *subformulas})
    if subformulas:
        formula = _substitute_subformulas(formula, subformulas)
    if formula.lookback > limits.MAX_DELAY:
        raise InvalidValueError(
            f"a formula may look back at most {limits.MAX_DELAY:,} ticks, got {formula.lookback:,}"
        )
    names_without_lag = [variable.name for variable in formula.variables if variable.lag is None]
    if formula.is_temporal and names_without_lag:
        name = names_without_lag[0]
        raise InvalidValueError(
            f"in a temporal formula every name needs a tick; write {name}[t-1], for example",
            id="missing_lag",
            name=name,
        )
    return formula


def _parse_formula_syntax(text: str, names: Collection[str] | None) -> Formula:
    if len(text) > limits.MAX_FORMULA_CHARACTERS:
        raise InvalidValueError(
            f"a formula may have {limits.MAX_FORMULA_CHARACTERS:,} characters, got {len(text):,}"
        )
    parser = _get_formula_parser().parse_interactive()
    try:
        for token in tokenize_formula(text, names):
            parser.feed_token(token)
        postfix = parser.feed_token(Token("$END", ""))
    except UnexpectedToken as error:
        raise InvalidValueError(
            f"cannot read {text[:200]!r}: {_describe_formula_syntax_error(text, error.token)}",
            id="formula_syntax",
        ) from None
    if names is None:
        reject_possible_product_names([text])
    return Formula(text, tuple(postfix))


def _describe_formula_syntax_error(text: str, token: Token) -> str:
    if token.type == "$END":
        is_unclosed = text.count("(") > text.count(")")
        return "a bracket is not closed" if is_unclosed else "it ends where a name should follow"
    has_nand_or_nor = re.search(r"\bn(and|or)\b|[⊼↑⊽↓]", text, re.IGNORECASE)
    if has_nand_or_nor and token.type in ("AND", "NAND", "OR", "NOR"):
        advice = "nand and nor need brackets when chained, as in (a nand b) nand c"
    elif token.startswith("["):
        advice = "a tick follows a name and looks back, as in a[t-1]"
    elif token in _OVERBARS:
        advice = "a bar does not show where it ends, so write A'B' or (AB)'"
    else:
        advice = (
            "join names with not, and, or, xor, xnor, nand, nor, -> or <->, "
            "and put an unusual name in `backticks`"
        )
    position = token.start_pos or 0
    return f"unexpected {str(token) or text[position]!r} at character {position + 1}; {advice}"


# Named subformulas


def parse_named_subformulas(texts: Mapping[str, str], names: Collection[str]) -> dict[str, Formula]:
    """Parse definitions that may use `names` and each other, in any order but not in a cycle."""
    known_names = {*names, *texts}
    subformulas = {}
    for name, text in texts.items():
        with add_error_key(name):
            if name in names:
                raise InvalidValueError(
                    f"{name!r} is a node, so a formula that uses it could mean either; "
                    "rename the subformula",
                    id="duplicate_name",
                    name=name,
                )
            subformulas[name] = _parse_formula_syntax(text, known_names)
            for variable in subformulas[name].variables:
                if variable.name not in known_names:
                    raise make_unknown_name_error("name", variable.name, [*names, *texts])
    dependencies = {
        name: [variable.name for variable in formula.variables if variable.name in texts]
        for name, formula in subformulas.items()
    }
    try:
        TopologicalSorter(dependencies).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        with add_error_key(cycle[0]):
            raise InvalidValueError(
                f"a subformula cannot use itself: {' uses '.join(cycle[:10])}",
                id="circular_subformula",
            ) from None
    return subformulas


def _substitute_subformulas(formula: Formula, subformulas: Mapping[str, Formula]) -> Formula:
    """Replace the first use of each subformula by its instructions, and later ones by a `Reuse`.

    Copying every use would double the length with each bit of a carry chain.
    """
    postfix: _Postfix = []
    result_indices: dict[Variable, int] = {}
    # Each entry is a use of a subformula, and its remaining instructions.
    stack: list[tuple[Variable, Iterator[Instruction]]] = [(Variable(""), iter(formula.postfix))]
    while stack:
        use, instructions = stack[-1]
        instruction = next(instructions, None)
        if isinstance(instruction, Variable) and use.lag is not None:
            instruction = Variable(instruction.name, (instruction.lag or 0) + use.lag)
        if instruction is None:
            result_indices[stack.pop()[0]] = len(postfix) - 1
        elif not isinstance(instruction, Variable) or instruction.name not in subformulas:
            postfix.append(instruction)
        elif instruction in result_indices:
            postfix.append(Reuse(result_indices[instruction]))
        else:
            stack.append((instruction, iter(subformulas[instruction.name].postfix)))
        if len(postfix) + len(result_indices) > limits.MAX_FORMULA_CHARACTERS:
            raise InvalidValueError(
                f"with its subformulas, the formula has over {limits.MAX_FORMULA_CHARACTERS:,} "
                "names and operators"
            )
    return Formula(formula.text, tuple(postfix))


# Truth columns


def parse_truth_column(text: str, names: Collection[str] | None = None) -> TruthColumn | None:
    """Parse a column such as "0110", or "01x-" with don't-cares. Return None for any other text.

    A text such as "x1" is a name if it is in `names`, or if those are not known.
    """
    symbols = "".join(text.split())
    if not re.fullmatch("[01xX-]{2,}", symbols):
        return None
    is_power_of_two = len(symbols).bit_count() == 1
    if symbols.isidentifier():
        words = text.split()
        if len(words) == 1 and (names is None or words[0] in names):
            return None
        if not is_power_of_two:
            return None
        if _is_product_of_names(text, names):
            raise InvalidValueError(
                f"is {text[:60]!r} a product of names, or a truth column with don't-cares? "
                "Write . between the names, or - for each don't-care",
                id="ambiguous_formula",
            )
    if not is_power_of_two:
        raise InvalidValueError(
            f"a truth column has one bit for each row (2, 4, 8, 16, ...), got {len(symbols)} bits"
        )
    codes = np.frombuffer(symbols.encode(), dtype=np.uint8)
    column = TruthColumn(codes == ord("1"), np.isin(codes, list(b"01")))
    if not column.is_specified.any():
        raise InvalidValueError("every row of the truth column is a don't-care; give a 0 or a 1")
    return column


def _is_product_of_names(text: str, names: Collection[str] | None) -> bool:
    operands = [token for token in tokenize_formula(text, names) if token.type != "AND"]
    return all(token.type == "NAME" and (names is None or token in names) for token in operands)


def parse_formula_or_truth_column(
    text: str,
    names: Collection[str] | None = None,
    subformulas: Mapping[str, Formula] | None = None,
) -> Formula | TruthColumn:
    """Parse `text` as a truth column if it is one, and otherwise as `parse_formula` does."""
    known_names = None if names is None else {*names, *(subformulas or {})}
    return parse_truth_column(text, known_names) or parse_formula(text, names, subformulas)
