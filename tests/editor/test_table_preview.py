"""The preview of a dropped table, and the training that follows it."""

import json

import pytest
import tomli

from neurosim.editor.session import EditorSession

SESSION = EditorSession()
TEAMS = """\
"Nom, prénom";taille;ville;poids;équipe
"Nom1, A";1,70;Lyon;60;rouge
"Nom2, B";1,82;Nice;80;bleu
"Nom3, C";1,65;Lyon;55;rouge
"Nom4, D";1,90;Lyon;92;bleu
"Nom5, E";1,68;Nice;;rouge
"Nom6, F";1,85;Nice;85;bleu
"""


def format_csv(header, make_row, row_count=40):
    return "\n".join([header, *(",".join(map(str, make_row(i))) for i in range(row_count))])


def store_table(content, name="table.csv"):
    return {
        name: SESSION.store_data_file(content.encode() if isinstance(content, str) else content)
    }


def preview_table(content, roles=None, name="table.csv", **keys):
    request = {"files": store_table(content, name), "data": {"file": name, **keys}}
    return SESSION.handle_request({"action": "preview_table", "roles": roles or {}, **request})


def get_roles(preview):
    return " ".join(column["role"] for column in preview["columns"])


def train_after_preview(content, name):
    """Return the text and the outcome that the page gets if the guess is accepted."""
    files = store_table(content, name)
    edits = [{"op": "set_data", "source": preview_table(content, name=name)["data"]}]
    text = SESSION.handle_request({"action": "edit", "files": files, "edits": edits})["text"]
    reply = SESSION.handle_request({"action": "show", "files": files, "text": text})
    assert reply["problems"] == []
    stage = reply["record"]["stages"][0]
    return text, stage["frames"][stage["end"]]


def test_preview_ignores_names_encodes_categories_and_drops_incomplete_rows():
    preview = preview_table(TEAMS)
    assert get_roles(preview) == "ignored feature category feature target"
    assert preview["data"] == {
        "file": "table.csv",
        "target": "équipe",
        "categorical": "ville",
        "ignore": "Nom, prénom",
        "missing": "drop",
    }
    assert "4 inputs and 5 rows" in preview["summary"]
    assert preview["notes"][0]["message"] == "left out 1 row with missing cells: line 6"


@pytest.mark.parametrize(
    ("header", "make_row", "expected"),
    [
        ("id,a,y", lambda i: (7 * i % 41, i % 5, i % 2), "ignored feature target"),
        ("kind,a,b", lambda i: ("pq"[i % 2], i % 7, i / 8), "target feature feature"),
        ("species,a,year", lambda i: (i % 3, i / 8, 2007 + i % 2), "target feature feature"),
        ("area,rooms,price", lambda i: (i * i, i % 4, i / 8), "feature feature target"),
        ("a,b,p,q", lambda i: (i / 8, i % 7, i % 2, 1 - i % 2), "feature feature target target"),
    ],
)
def test_preview_guesses_the_roles(header, make_row, expected):
    preview = preview_table(format_csv(header, make_row))
    assert (get_roles(preview), preview["problem"]) == (expected, None)


def test_chosen_target_replaces_the_guessed_one_and_its_classes():
    preview = preview_table(TEAMS, {"2": "target"}, positive="bleu")
    assert get_roles(preview) == "ignored feature target feature category"
    assert (preview["problem"], "positive" in preview["data"]) == (None, False)


def test_row_numbers_chosen_as_a_feature_are_an_input():
    content = format_csv("no,a,y", lambda i: (i + 1, i % 5, i % 2))
    assert get_roles(preview_table(content)) == "ignored feature target"
    assert "2 inputs" in preview_table(content, {"0": "feature"})["summary"]


def test_one_of_two_columns_with_the_same_name_can_be_ignored():
    content = format_csv("a,a,y", lambda i: (i % 3, i % 5, i % 2))
    assert "two columns are named 'a'" in preview_table(content)["problem"]
    assert preview_table(content, {"1": "ignored"})["problem"] is None


def test_preview_of_its_own_data_table_has_the_same_roles():
    first = preview_table(TEAMS, {"1": "ignored", "3": "category"})
    keys = {key: value for key, value in first["data"].items() if key != "file"}
    assert preview_table(TEAMS, **keys)["data"] == first["data"]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"4": "ignored"}, "make one column the target"),
        (dict.fromkeys("123", "ignored"), "at least one column a feature"),
        ({"2": "feature"}, "'Lyon' is not a number"),
    ],
)
def test_unusable_roles_give_a_problem_and_keep_the_columns(roles, message):
    preview = preview_table(TEAMS, roles)
    assert (message in preview["problem"], len(preview["columns"])) == (True, 5)


def test_wide_table_is_previewed_by_its_first_and_last_columns():
    header = ",".join(f"p{index}" for index in range(300))
    preview = preview_table(format_csv(f"{header},label", lambda i: [i / 8] * 300 + [i % 2]))
    assert (preview["columnCount"], len(preview["columns"])) == (301, 100)
    assert preview["columns"][-1]["role"] == "target"


def test_picture_is_refused_by_its_type():
    reply = preview_table(b"\x89PNG\r\n\x1a\n" + bytes(40), name="photo.png")
    assert "this is a picture" in reply["error"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("iris.data", []),
        ("penguins.csv", ["--target=species", "--categorical=island,sex", "--missing=drop"]),
    ],
)
def test_previewed_table_trains_as_the_train_command_does(cli, public_data, name, options):
    path = public_data / "tables" / name
    expected = json.loads(cli("train", path, *options, "--json").stdout)["score"]
    text, outcome = train_after_preview(path.read_bytes(), name)
    assert tomli.loads(text)["train"] == {"standardize": True, "keep": "best"}
    (score,) = outcome["scores"]
    assert score["confusion"]["counts"] == expected["confusion"]
    assert score["summary"].startswith(f"{expected['wrong']} of {expected['rows']} rows wrong")
