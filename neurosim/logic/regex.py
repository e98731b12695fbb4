"""Compiling a regular expression to its minimal automaton, with automata-lib.

The library has unusual syntax: a space is a symbol, ^ shuffles, and `1{0}` matches "1". Textbooks
and Python disagree on other operators. So only unambiguous syntax is passed on to it.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from neurosim.errors import InvalidValueError
from neurosim.logic.automaton import (
    MAX_STATES,
    Automaton,
    derive_alphabet_from_input_names,
    derive_input_names_from_alphabet,
    determinize_automaton,
    make_too_many_states_error,
    merge_equivalent_states,
)
from neurosim.reporting.formatting import format_truncated_list
from neurosim.reporting.messages import Setting

_MAX_CHARACTERS = 10_000
_MAX_SYMBOLS = 1000  # in an expression, with each repeat such as {3} expanded
_MAX_SUBSETS = 4 * MAX_STATES  # states before they are merged

_TOKEN = re.compile(r"`[^`]+`|\[[^\]]*\]|\{[^}]*\}|\(\?:|\S")
_REPEAT = re.compile(r"\{(?=,?[0-9])([0-9]{0,9})(?:,([0-9]{0,9}))?\}")
_TEXTBOOK_SIGNS = {"∪": "|", "∗": "*", "⁺": "{1,}", "Σ": ".", "(?:": "(", "·": "", "∘": ""}  # noqa: RUF001
_EMPTY_WORD_SIGNS = ("ε", "ϵ", "λ")
_ANCHOR_ADVICE = (
    "the whole input must match, so ^ and $ are not used; for 'ends in 100' write .*100"
)
_TOKEN_ADVICE = {
    "^": f"{_ANCHOR_ADVICE}, and for a power write 0{{3}}",
    "$": _ANCHOR_ADVICE,
    "\\": "there are no escapes; write the symbols themselves, or . for any of them",
}
# Patterns over the token kinds, where s is a symbol and r is a repeat other than +.
_SYNTAX_ERRORS = {
    r"(^|[(|])[r+]": "a repeat must follow what it repeats; for 'any symbol' write . or (0|1)",
    r"[r+][r+]": "one repeat follows another; add brackets, as in (0+)?, or write (0|1) for a set",
    r"(^|[(|])\||\|($|\))": "| needs something on each side; the empty word is ε or ()",
}


def infer_regex_inputs(text: str) -> list[str]:
    """Return the inputs that encode the symbols of the expression."""
    symbols = sorted(
        {symbol for token in _tokenize_regex(text) for symbol in _parse_regex_token_symbols(token)}
    )
    # In (0U1)*, (e|0)1 and (a or b)*, some letters are probably not meant as symbols.
    categories = {unicodedata.category(symbol) for symbol in symbols if len(symbol) == 1}
    if len(categories) > 1 or re.search(r"\s(or|and)\s", text):
        raise InvalidValueError(
            t"are all of {format_truncated_list(symbols)} symbols? "
            t"If so, name them with {Setting('inputs')}; "
            t"if not, write | for 'or' and () for the empty word",
            id="ambiguous_symbols",
            symbols=symbols,
        )
    return derive_input_names_from_alphabet(symbols)


def compile_regex(text: str, inputs: Sequence[str]) -> Automaton:
    """Return the minimal complete automaton for an expression over the symbols of `inputs`."""
    from automata.fa.nfa import NFA

    symbols = derive_alphabet_from_input_names(inputs)
    tokens = _tokenize_regex(text)
    _check_regex_syntax(tokens)
    # The library needs one character for each symbol, and a name may be longer.
    alphabet = [chr(ord("a") + index) for index in range(len(symbols))]
    letters = dict(zip(symbols, alphabet, strict=True))
    if len(inputs) > 1:
        letters.update(zip(inputs, alphabet, strict=True))
    pattern = "".join(_translate_regex_token(token, letters, symbols) for token in tokens)
    nfa = NFA.from_regex(pattern, input_symbols=set(alphabet))

    subsets, table = determinize_automaton(
        nfa.transitions, [nfa.initial_state], alphabet, _MAX_SUBSETS
    )
    accepting = np.array([not subset.isdisjoint(nfa.final_states) for subset in subsets])
    class_indices, representatives = merge_equivalent_states(table, accepting)
    if len(representatives) > MAX_STATES:
        raise make_too_many_states_error()
    return Automaton(
        list(inputs), class_indices[table[representatives]], accepting[representatives]
    )


def _tokenize_regex(text: str) -> list[str]:
    """Split `text` into tokens, with textbook notation replaced by Python's."""
    if not isinstance(text, str) or not text.strip():
        raise InvalidValueError(f'must be a regular expression such as "(0|1)*100", got {text!r}')
    if len(text) > _MAX_CHARACTERS:
        raise InvalidValueError(
            f"a regular expression may have {_MAX_CHARACTERS:,} characters, got {len(text):,}"
        )
    tokens = []
    for match in _TOKEN.findall(text):
        token = match if match.startswith("`") else "".join(match.split())
        if token in _EMPTY_WORD_SIGNS:
            tokens += ["(", ")"]
        elif replacement := _TEXTBOOK_SIGNS.get(token, token):
            tokens.append(replacement)
    return tokens


def _parse_regex_token_symbols(token: str) -> list[str]:
    """Return the symbols that a token names: none for an operator, and several for a set."""
    if len(token) == 1 or token[0] not in "`[":
        return [token] if token.isalnum() else []
    if token[0] == "`":
        return [token[1:-1]]
    if not re.fullmatch(r"\[\^?([^\W_](-[^\W_])?)+\]", token):
        raise _make_regex_syntax_error(
            f"cannot read {token}; a set is written as [01], [a-c] or [^a]"
        )
    symbols: list[str] = []
    for first, last in re.findall(r"(\w)(?:-(\w))?", token):
        if not 0 <= ord(last or first) - ord(first) < 26:
            raise _make_regex_syntax_error(f"cannot read the range {first}-{last}")
        symbols += map(chr, range(ord(first), ord(last or first) + 1))
    return symbols


def _classify_regex_token(token: str) -> str:
    """Return "s" for a symbol or a set, "r" for a repeat other than +, or else the token itself."""
    if token in ("(", ")", "|", "+", "."):
        return token
    if token in ("*", "?") or _REPEAT.fullmatch(token):
        return "r"
    if _parse_regex_token_symbols(token):
        return "s"
    default_advice = "use symbols, brackets, |, *, +, ?, . for any symbol, [01] and {2,3}"
    raise _make_regex_syntax_error(
        f"cannot read {token!r}; {_TOKEN_ADVICE.get(token, default_advice)}"
    )


def _check_regex_syntax(tokens: list[str]) -> None:
    kinds = "".join(map(_classify_regex_token, tokens))
    for pattern, message in _SYNTAX_ERRORS.items():
        if re.search(pattern, kinds):
            raise _make_regex_syntax_error(message)
    if "|" not in kinds and re.search(r"[s)r]\+[s(]", kinds):
        raise _make_regex_syntax_error(
            "+ means 'or' in textbooks and 'one or more' in Python; "
            "write 0|1 for the first, and (0+)1 for the second"
        )
    infix_dot_count = len(re.findall(r"(?<=[s)r+])\.(?=[s(])", kinds))
    if 0 < infix_dot_count == kinds.count("."):
        raise _make_regex_syntax_error(
            ". means 'and then' in textbooks and 'any symbol' in Python; "
            "write 10 for the first, and 1(.)0 for the second"
        )
    if _count_expanded_regex_symbols(tokens, kinds) > _MAX_SYMBOLS:
        raise InvalidValueError(
            f"with its repeats written out, an expression may have {_MAX_SYMBOLS:,} symbols"
        )


def _count_expanded_regex_symbols(tokens: list[str], kinds: str) -> int:
    """Count the symbols and repeats that the expression has once each {m,n} is expanded."""
    groups: list[list[int]] = [[]]  # for each open bracket, the size of each item so far
    for token, kind in zip(tokens, kinds, strict=True):
        if kind == "(":
            groups.append([])
        elif kind == ")":
            if len(groups) == 1:
                raise _make_regex_syntax_error("a bracket is closed that was not opened")
            size = max(sum(groups.pop()), 1)
            groups[-1].append(size)
        elif repeat := _REPEAT.fullmatch(token):
            min_count = int(repeat[1] or 0)
            max_count = max(min_count, 1) if repeat[2] == "" else int(repeat[2] or min_count)
            if max_count < max(min_count, 1):
                raise _make_regex_syntax_error(
                    f"{token} repeats nothing; write {{3}}, {{2,3}} or {{2,}}"
                )
            groups[-1][-1] *= max_count
        elif kind in "r+":
            groups[-1][-1] += 1
        elif kind != "|":
            groups[-1].append(1)
    if len(groups) > 1:
        raise _make_regex_syntax_error("a bracket is not closed")
    return sum(groups[0])


def _translate_regex_token(token: str, letters: dict[str, str], symbols: list[str]) -> str:
    """Return `token` in the library's syntax, with each symbol replaced by its letter."""
    token_symbols = _parse_regex_token_symbols(token)
    if not token_symbols:
        return token
    for symbol in token_symbols:
        if symbol not in letters:
            choices = format_truncated_list(
                name if len(name) == 1 else f"`{name}`" for name in symbols
            )
            raise InvalidValueError(
                f"there is no symbol {symbol!r}; the inputs encode {choices}",
                id="unknown_symbol",
                name=symbol,
            )
    opening = "[^" if token.startswith("[^") else "["
    return opening + "".join(letters[symbol] for symbol in token_symbols) + "]"


def _make_regex_syntax_error(message: str) -> InvalidValueError:
    return InvalidValueError(message, id="regex_syntax")
