"""The tokens of a formula, in the notations of programming, logic and Boolean algebra.

Boolean algebra writes a product with no operator, as in `A'B + AB'`. This module inserts the
missing operators, so that the grammar in `parser` has one token type for each operation. It raises
an error where courses would read the same text in different ways.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice, pairwise
from string.templatelib import Template

from lark import Token

from neurosim.errors import InvalidValueError
from neurosim.reporting.messages import Setting

# The symbols of each token type. A word, such as `and`, is the type's name in any letter case.
_SYMBOLS = {
    "NOT": "! ~ ¬",
    "PRIME": "' \N{RIGHT SINGLE QUOTATION MARK} \N{PRIME}",
    "AND": "& && ∧ . · ⋅ ∙ • *",
    "NAND": "⊼ ↑",
    "XOR": "^ ⊕ ⊻",
    "XNOR": "⊙",
    "OR": "| || + \N{LOGICAL OR}",
    "NOR": "⊽ ↓",
    "IMPLIES": "-> → ⇒",
    "IFF": "<-> ↔ ⇔ ≡",
    "OPEN": "(",
    "CLOSE": ")",
}
_TYPES_BY_SYMBOL = {symbol: kind for kind, text in _SYMBOLS.items() for symbol in text.split()}
KEYWORDS = {"not", "and", "or", "xor", "nand", "nor"}  # `xnor` is one only after an operand
_TOKEN = re.compile(
    r"(?P<NAME>[^\W\d]\w*)|(?P<QUOTED>`[^`]+`)|(?P<NUMBER>\d\w*(?:\.\d\w*)*)"
    r"|(?P<LAG>\[\s*[tT]\s*(?:-\s*[0-9]{1,9}\s*)?\])|<->|->|&&|\|\||\S"
)
_OPERAND_STARTS = {"NAME", "QUOTED", "OPEN"}
_OPERAND_ENDS = {"NAME", "QUOTED", "LAG", "PRIME", "CLOSE"}
_LETTER_WITH_DIGITS = re.compile(r"[^\W\d_]\d*")
_MAX_PRODUCT_NAME_LENGTH = 100


def tokenize_formula(text: str, names: Collection[str] | None = None) -> list[Token]:
    """Return the tokens of `text`, with an AND token between the factors of each product.

    A word that is not in `names` is split, if it is a product of them. An unknown character has
    the type ERROR.
    """
    tokens = list(_scan_formula_tokens(text))
    if names is not None:
        tokens = [factor for token in tokens for factor in _split_product_token(token, names)]
    tokens = list(_insert_implicit_and_tokens(tokens))
    _reject_ambiguous_operator_sequences(text, tokens)
    return tokens


def list_formula_names(text: str) -> list[str]:
    """Return each name in `text`, in order, without splitting any product."""
    tokens = _scan_formula_tokens(text)
    return [token.strip("`") for token in tokens if token.type in ("NAME", "QUOTED")]


def separate_product_factors(text: str, names: Collection[str]) -> str:
    """Return `text` with a space between the factors of each word that is a product of `names`."""

    def join_factors(match: re.Match[str]) -> str:
        return " ".join(_split_product_token(Token(match.lastgroup or "", match[0]), names))

    return _TOKEN.sub(join_factors, text)


def reject_possible_product_names(
    texts: Iterable[str], defined_names: Collection[str] = ()
) -> None:
    """Raise an error if, with no list of inputs, a word such as AB may be one name or a product.

    That is so in Boolean algebra, unless these formulas write every product with an operator.
    """
    tokens = [token for text in texts for token in tokenize_formula(text)]
    and_tokens = [token for token in tokens if token.type == "AND"]
    has_implicit_and = "" in and_tokens
    is_algebra = any(token.type == "PRIME" or token in ("+", "⊕", "⊙") for token in tokens)
    if not has_implicit_and and (and_tokens or not is_algebra):
        return
    for token in tokens:
        factors = _LETTER_WITH_DIGITS.findall(token) if token.type == "NAME" else []
        if len(factors) > 1 and "".join(factors) == token and token not in defined_names:
            raise _make_ambiguity_error(
                t"is {token[:40]} one name, or {' and '.join(factors[:8])}? "
                t"Write `{token[:40]}` or {'.'.join(factors[:8])}, "
                t"or list the names with {Setting('inputs')}",
                name=str(token),
            )
    for left, token, right in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token in ("v", "V") and left == right == "":
            raise _make_ambiguity_error(
                f"is {token} a name, or does it mean or? Write `{token}` or +"
            )


def _make_ambiguity_error(question: str | Template, **fields: str) -> InvalidValueError:
    return InvalidValueError(question, id="ambiguous_formula", line=None, **fields)


def _scan_formula_tokens(text: str) -> Iterator[Token]:
    previous_type = ""
    for match in _TOKEN.finditer(text):
        word = match[0].lower()
        follows_operand = previous_type in _OPERAND_ENDS or previous_type == "NUMBER"
        if word in KEYWORDS or (word == "xnor" and follows_operand):
            token_type = word.upper()
        else:
            token_type = match.lastgroup or _TYPES_BY_SYMBOL.get(word, "ERROR")
        yield Token(token_type, match[0], match.start())
        previous_type = token_type


def _split_product_token(token: Token, names: Collection[str]) -> list[Token]:
    """Return a token for each factor of a word such as AB, or else `token` alone."""
    if token.type != "NAME" or token in names or len(token) > _MAX_PRODUCT_NAME_LENGTH:
        return [token]
    # Two factorizations of each prefix are enough to detect that there are several.
    factorizations: list[list[list[str]]] = [[[]]]
    for stop in range(1, len(token) + 1):
        candidates = (
            [*factors, token[start:stop]]
            for start in range(stop)
            if token[start:stop] in names and not token[start].isdigit()
            for factors in factorizations[start]
        )
        factorizations.append(list(islice(candidates, 2)))
    products = factorizations[-1]
    if len(products) > 1:
        readings = " or ".join(".".join(factors) for factors in products)
        raise _make_ambiguity_error(f"does {token} mean {readings}? Write one", name=str(token))
    if not products or len(set(products[0])) < len(products[0]):  # a repeat is a typing error
        return [token]
    tokens = []
    position = token.start_pos or 0
    for factor in products[0]:
        tokens.append(Token("NAME", factor, position))
        position += len(factor)
    return tokens


def _insert_implicit_and_tokens(tokens: list[Token]) -> Iterator[Token]:
    """Yield `tokens`, and between adjacent operands an AND token whose text is empty."""
    yield from tokens[:1]
    for left, right in pairwise(tokens):
        is_negation_symbol = right.type == "NOT" and not right.isalpha()
        if left.type in _OPERAND_ENDS and (right.type in _OPERAND_STARTS or is_negation_symbol):
            yield Token("AND", "", right.start_pos)
        yield right


def _reject_ambiguous_operator_sequences(text: str, tokens: list[Token]) -> None:
    """Compare each binary operator with those before it inside the same brackets."""
    levels: list[dict[str, Token]] = [{}]  # for each open bracket, the latest token of each type
    for token in tokens:
        earlier = levels[-1]
        if token.type == "OPEN":
            levels.append({})
        elif token.type == "CLOSE":
            levels = levels[:-1] or [{}]
        elif token.type in ("IMPLIES", "IFF"):
            earlier.clear()
        elif token.type == "NOT":
            if token.isalpha():
                earlier["NOT"] = token
        elif token.type in ("AND", "NAND", "XOR", "XNOR", "OR", "NOR"):
            if question := _describe_operator_ambiguity(earlier, token):
                raise _make_ambiguity_error(f"in {text[:200]!r}, {question}")
            earlier.pop("NOT", None)
            earlier[token.type] = token


def _describe_operator_ambiguity(earlier: dict[str, Token], operator: Token) -> str | None:
    """Return a question if `operator` and one of the `earlier` operators need brackets."""
    if operator == "" and "NOT" in earlier:
        return "does not A B mean (not A) B or not (A B)? Write the brackets"
    for other in earlier.values():
        types = {other.type, operator.type}
        if "XNOR" in types and types <= {"XOR", "XNOR"}:
            return (
                f"is a {other} b {operator} c two gates, (a {other} b) {operator} c, "
                "or one gate, not (a xor b xor c)? Write one of those"
            )
        # Programming languages agree that ^ binds tighter than |, but textbooks differ.
        spellings = {other.lower(), operator.lower()}
        has_textbook_symbol = not spellings <= {"xor", "^", "or", "|", "nor"}
        if types & {"XOR", "XNOR"} and types & {"OR", "NOR"} and has_textbook_symbol:
            return (
                f"does a {other} b {operator} c mean (a {other} b) {operator} c "
                f"or a {other} (b {operator} c)? Write the brackets"
            )
    return None
