"""Format numbers, names and lists for display."""

from collections.abc import Callable, Iterable
from decimal import ROUND_HALF_UP, Context, Decimal

NumberFormatter = Callable[[float], str]  # such as `format_number`

_MAX_NAME_LENGTH = 40
_DECIMAL_CONTEXT = Context(prec=400, rounding=ROUND_HALF_UP)  # enough digits for any float


def round_for_display(value: float) -> float:
    """Return `value` at the ten significant digits that reports show, and never -0."""
    return float(f"{value:.10g}") + 0.0


def format_number(value: float) -> str:
    """Return ten significant digits: 0.30000000000000004 becomes "0.3", and 2.0 becomes "2"."""
    return f"{value + 0.0:.10g}"


def format_significant_digits(value: float) -> str:
    """Return four significant digits, which is enough for a loss or a rate."""
    return format_number(float(f"{value:.4g}"))


def format_exact_number(value: float) -> str:
    """Like `format_number`, but with more than ten digits where `value` has them."""
    return format_number(value) if round_for_display(value) == value else repr(float(value))


def format_compact_number(value: float) -> str:
    """Return a number for the page: exact if that is short, and else to about three digits."""
    text = format_number(value)
    magnitude = abs(value)
    if magnitude >= 1e10:
        if len(text) > 11:
            text = f"{value:.3g}"
    elif len(text.lstrip("-")) > 6:
        digits = 2 if magnitude < 0.1 else 3
        text = format_number(float(f"{value:.{digits}g}") if magnitude < 1000 else round(value))
    return text.replace("-", "\N{MINUS SIGN}")


def make_number_formatter(digits: int | None) -> NumberFormatter:
    """Return a formatter that rounds to `digits` decimal places; for None, `format_number`."""
    if digits is None:
        return format_number
    unit = Decimal(1).scaleb(-digits)

    def format_rounded_number(value: float) -> str:
        # As on paper, a half rounds up, and 0.15 is a half although the float lies just below it.
        return format_exact_number(float(_DECIMAL_CONTEXT.quantize(Decimal(f"{value:.15g}"), unit)))

    return format_rounded_number


def format_operand(value: float, formatter: NumberFormatter = format_number) -> str:
    """Return a number that follows an operator: in parentheses if it is negative."""
    return f"({formatter(value)})" if value < 0 else formatter(value)


def format_percent(fraction: float) -> str:
    """Return a percentage with one decimal place. Only a fraction of exactly 1 gives 100%."""
    max_percent = 100 if fraction == 1 else 99.9
    return f"{min(round(100 * fraction, 1), max_percent):g}%"


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun, such as "1 row" or "1,500 rows"."""
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,} {noun}"


def format_truncated_list(items: Iterable[str], max_items: int = 12) -> str:
    """Return up to `max_items` items with commas between them, and the number omitted."""
    items = list(items)
    text = ", ".join(items[:max_items])
    if len(items) > max_items:
        text += f" and {len(items) - max_items:,} more"
    return text


def truncate_text(text: str, max_length: int = 70) -> str:
    """Return at most `max_length` characters, which end in dots if `text` is longer."""
    return text if len(text) <= max_length else f"{text[: max_length - 4].rstrip()} ..."


def truncate_name(name: str) -> str:
    """Return a node's name as a label: without control characters, and of limited length."""
    text = escape_control_characters(name)
    return text if len(text) <= _MAX_NAME_LENGTH else text[: _MAX_NAME_LENGTH - 1] + "…"


def escape_control_characters(text: str) -> str:
    """Replace control characters by escape sequences, so that a terminal cannot act on them."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
