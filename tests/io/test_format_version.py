from functools import reduce
from pathlib import Path

import pytest

from neurosim.io.format_version import (
    add_format_version,
    find_graph_format_version,
    find_scenario_format_version,
)
from neurosim.scenario.schema import build_json_schema


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"neurons": {"y": {"from": {"a": {"weight": 2}}}}}, 1),
        ({"neurons": {"y": {"from": {"a": {"type": "hebb"}}}}}, 2),
        ({"neurons": {"y": {"from": {"a": [1, {"type": "hebb"}]}}}}, 2),
        ({"case": [{"ticks": 3}, {"initial": "+-"}]}, 2),
        ({"inputs": ["type"], "neurons": {"update": {"from": {"type": 1}}}}, 1),
    ],
)
def test_find_scenario_format_version_matches_keys_and_not_node_names(table, expected):
    assert find_scenario_format_version(table) == expected


def test_add_format_version_replaces_stale_version_with_first_key():
    table = add_format_version({"update": "sequential", "format": 1})
    assert list(table.items()) == [("format", 2), ("update", "sequential")]


def test_find_graph_format_version_with_synapse_type_returns_2():
    assert find_graph_format_version([{"title": "type"}, {"weight": 1}]) == 1
    assert find_graph_format_version([{"weight": 1}, {"weight": 1, "synapse_type": "oja"}]) == 2


def iter_schema_key_paths(schema, definitions, path=()):
    """Yield the path of every key that a JSON Schema allows. `*` stands for any name."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for alternative in [*schema.get("anyOf", []), *filter(None, [schema.get("items")])]:
        yield from iter_schema_key_paths(alternative, definitions, path)
    if isinstance(schema.get("additionalProperties"), dict):
        yield from iter_schema_key_paths(schema["additionalProperties"], definitions, (*path, "*"))
    for name, child in schema.get("properties", {}).items():
        if name not in path:  # `data.test` is a table of data again
            yield (*path, name)
            yield from iter_schema_key_paths(child, definitions, (*path, name))


def test_find_scenario_format_version_is_2_for_exactly_the_keys_that_format_1_lacks():
    format_1_keys = (Path(__file__).parents[1] / "saved/format-1-keys.txt").read_text().split()
    schema = build_json_schema()
    wrong_keys = []
    for path in iter_schema_key_paths(schema, schema["$defs"]):
        if path[:-1] == ("neurons", "*", "from", "*") and ".".join(path) not in format_1_keys:
            path = (*path[:-1], "type")  # which the parameters of a learning rule require
        table = reduce(lambda value, name: {name: value}, reversed(path), 0)
        if find_scenario_format_version(table) != (1 if ".".join(path) in format_1_keys else 2):
            wrong_keys.append(".".join(path))
    assert not wrong_keys, wrong_keys
