"""Word the advice in a message as the page's own controls, and turn it into buttons."""

from neurosim.data.data_spec import ROLE_KEYS
from neurosim.editor.protocol.records import FixRecord, MessageRecord
from neurosim.reporting.messages import Advice, Message, Setting, render_message
from neurosim.strict_model import to_plain_data

_MAX_TEXT_LENGTH = 1200
# The tables whose keys have a field on the page.
_FORM_TABLES = ("data", "train", "expect")
# For the keys whose own names would not tell a beginner enough.
_FIELD_LABELS = {
    "init": "start from",
    "hidden": "hidden layers",
    "test": "share held out",
    "missing": "incomplete rows",
}


def get_field_label(key: str) -> str:
    """Return the label of the field for a scenario key, such as "learning rate"."""
    return _FIELD_LABELS.get(key, key.replace("_", " "))


def truncate_long_text(text: str) -> str:
    """Truncate a text that is far too long to read."""
    return text if len(text) <= _MAX_TEXT_LENGTH else text[:_MAX_TEXT_LENGTH] + "…"


def format_message_for_page(message: str) -> str:
    """Return an error or a note, with each advised setting as its field shows it."""
    return truncate_long_text(render_message(message, _format_advice_as_field))


def serialize_message_with_fixes(message: str) -> MessageRecord:
    """Return an error or a note, with a button for each advised setting that one click can make."""
    fixes: list[FixRecord] = []
    for setting in message.settings if isinstance(message, Message) else []:
        fix = _create_fix_for_setting(setting)
        if fix and fix not in fixes:
            fixes.append(fix)
    return {"message": format_message_for_page(message), "fixes": fixes}


def _create_fix_for_setting(setting: Setting) -> FixRecord | None:
    if setting.table == "data" and setting.name in ROLE_KEYS:  # they must be set together
        return {"kind": "columns"}
    if setting.table not in _FORM_TABLES or setting.value is None:
        return None
    label = get_field_label(setting.name)
    value = _format_field_value(setting.value)
    is_checkbox = isinstance(setting.value, bool)
    return {
        "kind": "set",
        "label": f"Turn {label} {value}" if is_checkbox else f"Set {label} to {value}",
        "key": [setting.table, setting.name],
        "value": to_plain_data(setting.value),
    }


def _format_advice_as_field(advice: Advice) -> str:
    if not isinstance(advice, Setting):  # the page has no option for more detail
        return ""
    label = get_field_label(advice.name)
    if advice.value is None:
        return f"“{label}”"
    return f"“{label}: {_format_field_value(advice.value)}”"


def _format_field_value(value: object) -> str:
    """Return a value as it is typed into a field. An item that has a comma is quoted."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return ", ".join(map(_format_field_value, value))
    return f'"{value}"' if "," in str(value) else str(value)
