"""The types of the protocol: replies conform to them, and so do the page's declarations."""

from pathlib import Path

import pytest
from pydantic import TypeAdapter

import neurosim.editor
from neurosim.editor.actions import ACTIONS
from neurosim.editor.protocol.replies import EditorConfig
from neurosim.editor.records.serialization import encode_json
from neurosim.editor.session import EditorSession
from neurosim.editor.sources import build_editor_config
from neurosim.editor.typescript import generate_typescript_declarations
from neurosim.files import find_scenario_file


def validate_reply(reply, reply_type):
    TypeAdapter(reply_type).validate_json(encode_json(reply), strict=True, extra="forbid")


def test_declarations_file_matches_the_python_types():
    path = Path(neurosim.editor.__file__).parent / "static" / "protocol.d.ts"
    assert path.read_text("utf-8") == generate_typescript_declarations(), (
        f"it is stale; run: python -m neurosim.editor.typescript > {path}"
    )


def test_declarations_have_aliases_optional_fields_and_docstrings():
    declarations = generate_typescript_declarations()
    assert "  find_mistake: { request: PositionRequest; reply: NextMistakeReply };" in declarations
    assert '  | { op: "connect"; source: string; target: string }' in declarations
    assert "  /** Null for a step of training. */\n  run?: string | null;" in declarations
    assert "interface TickRecord extends NodeOutputs {" in declarations


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "action", "fields"),
    [
        ("xor", "show", {}),
        ("counter", "show", {}),
        ("learn-xor", "show", {}),
        ("backprop-step", "show", {}),
        ("xor", "get_run_ticks", {"run": "row 1"}),
        ("xor", "get_state_diagram", {"run": "row 1"}),
        ("learn-and", "get_training_steps", {"position": 3}),
        ("learn-and", "find_mistake", {}),
        ("learn-and", "grade_practice", {"position": 1, "answers": {"threshold": "1"}}),
        ("learn-and", "get_weight_space", {"position": 2}),
        ("learn-and", "get_proof", {}),
    ],
)
def test_reply_conforms_to_its_declared_type(scenario, action, fields):
    text = find_scenario_file(scenario).read_text("utf-8")
    reply = EditorSession().handle_request({"action": action, "text": text, **fields})
    validate_reply(reply, ACTIONS[action].__annotations__["return"])


@pytest.mark.slow
def test_editor_config_conforms_to_its_declared_type():
    validate_reply(build_editor_config(watches_files=False), EditorConfig)


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ({"action": "show", "suffix": ".svg"}, "suffix: Extra inputs are not permitted"),
        ({"action": "export"}, "suffix: Field required"),
        (
            {"action": "show", "position": -1},
            "position: Input should be greater than or equal to 0",
        ),
    ],
)
def test_request_that_violates_its_type_names_the_field(message, error):
    assert EditorSession().handle_request(message) == {"error": error}
