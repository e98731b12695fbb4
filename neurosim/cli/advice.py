"""Word the advice in a message as something that the running command accepts."""

import json
import shlex
from collections.abc import Sequence
from typing import Any

import click

from neurosim.errors import NeurosimError
from neurosim.io.file_types import FileRole
from neurosim.reporting.messages import Advice, MoreDetail, Setting

_COMMANDS_BY_FILE_ROLE = {
    FileRole.SCENARIO: "`neurosim run`",
    FileRole.NETWORK: "`neurosim run`",
    FileRole.TABLE: "`neurosim train` or `neurosim synth`",
    FileRole.AUTOMATON: "`neurosim synth`",
}


class SettingOption(click.Option):
    """An option for a setting that has another name, or that is in a table: `key="data.sheet"`.

    Any other option stands for the setting of its own name that is in no table.
    """

    def __init__(self, *args: Any, key: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.key = key


def format_cli_advice(advice: Advice) -> str:
    """Return the running command's flag for `advice`, or else `--set` or the scenario key."""
    if isinstance(advice, MoreDetail):
        flag = f"--{advice.option}"
        return f" (see {flag})" if _current_command_has_flag(flag) else ""
    for option in _list_current_command_options():
        key = option.key if isinstance(option, SettingOption) else option.name
        if key == _get_dotted_setting_key(advice):
            return _format_option_with_value(option, advice.value)
    return _format_setting_as_set_flag_or_key(advice)


def format_scenario_advice(advice: Advice) -> str:
    """Like `format_cli_advice`, for a scenario file, whose tables only `--set` can change."""
    if isinstance(advice, Setting) and advice.table:
        return _format_setting_as_set_flag_or_key(advice)
    return format_cli_advice(advice)


def suggest_command_for_error(error: NeurosimError) -> str | None:
    """Return advice that names another command, if one resolves `error`."""
    if error.id == "unknown_scenario":
        return "`neurosim list` shows the bundled scenarios"
    if error.id == "missing_network":
        return "`neurosim new FILE` writes one to start from"
    if error.id == "unanswered_assignment":
        return (
            "if this is a spec for homework, `neurosim view SPEC` without -o opens it, "
            "`neurosim site SPEC -o FILE.html` writes it as a page for students, "
            "and `neurosim check SPEC FILE...` grades their networks"
        )
    if error.id == "wrong_file_type" and (role := error.fields.get("role")):
        return f"give it to {_COMMANDS_BY_FILE_ROLE[role]}"
    return None


def _format_option_with_value(option: click.Option, value: object) -> str:
    flag = max(option.opts, key=len)
    if value is None:
        return flag
    if option.is_flag:
        return flag if value else next(iter(option.secondary_opts), f"no {flag}")
    if isinstance(value, list | tuple):
        value = _format_list_option_value(value)
    elif option.multiple:
        value = _format_list_option_value([value])
    return f"{flag} {shlex.quote(str(value))}"


def _format_list_option_value(items: Sequence[object]) -> str:
    """Return `a,b`, or a TOML array if that would be parsed as other items."""
    texts = list(map(str, items))
    if any("," in text or text.startswith("[") for text in texts):
        return json.dumps(items, ensure_ascii=False)
    return ",".join(texts)


def _format_setting_as_set_flag_or_key(setting: Setting) -> str:
    key = _get_dotted_setting_key(setting)
    if setting.value is None:
        return key
    text = json.dumps(setting.value, ensure_ascii=False)
    if not (setting.table and _current_command_has_flag("--set")):
        return f"{key} = {text}"
    if _is_unquoted_setting_string(setting.value):
        text = str(setting.value)
    return f"--set {shlex.quote(f'{key}={text}')}"


def _is_unquoted_setting_string(value: object) -> bool:
    """Return whether `value` is text that `--set` reads as text without quotation marks."""
    keywords = ("true", "false", "inf", "nan")
    return isinstance(value, str) and value.isidentifier() and value.lower() not in keywords


def _get_dotted_setting_key(setting: Setting) -> str:
    return f"{setting.table}.{setting.name}" if setting.table else setting.name


def _current_command_has_flag(flag: str) -> bool:
    return any(flag in option.opts for option in _list_current_command_options())


def _list_current_command_options() -> list[click.Option]:
    """Return the options of the running subcommand, also while the group reports its error."""
    context = click.get_current_context(silent=True)
    if context is None:
        return []
    command: click.Command | None = context.command
    if isinstance(command, click.Group) and context.invoked_subcommand:
        command = command.get_command(context, context.invoked_subcommand)
    parameters = command.params if command else []
    return [parameter for parameter in parameters if isinstance(parameter, click.Option)]
