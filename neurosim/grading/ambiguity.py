"""The error for input that can be read in several ways."""

from neurosim.errors import InvalidValueError
from neurosim.reporting.messages import Message, Setting, join_messages


def make_ambiguous_option_error(
    reason: str, option: str, choices: dict[str, str]
) -> InvalidValueError:
    """Return an error with one line for each value of `option`, and the result that it gives."""
    lines = [Message(t"  {Setting(option, value)}: {result}") for value, result in choices.items()]
    message = join_messages("\n", [f"{reason}:", *lines])
    return InvalidValueError(message, id="ambiguous_input", option=option, choices=choices)
