"""Render blocks as HTML for a notebook, which supplies the fonts and the colors."""

from collections.abc import Sequence
from html import escape

from neurosim.reporting.blocks import Block, FieldList, Paragraph, Preformatted, Section, Table
from neurosim.reporting.formatting import escape_control_characters

# Without these classes, MathJax would typeset a name between dollar signs.
_CONTAINER = '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto">{}</div>'
_DIVIDER_STYLE = "border-left: 1px solid gray"


def render_html(blocks: Sequence[Block]) -> str:
    """Return the blocks as an HTML fragment, in which users' text stays text."""
    return _CONTAINER.format("".join(map(_render_html_block, blocks)))


def _render_html_block(block: Block) -> str:
    match block:
        case Paragraph(text):
            return f"<p>{_escape_html_text(text)}</p>"
        case FieldList(fields):
            rows = [
                [
                    field.label,
                    field.value if isinstance(field.value, str) else " ".join(field.value),
                ]
                for field in fields
            ]
            return _render_html_table(Table(None, rows, label_columns=2))
        case Table():
            return _render_html_table(block)
        case Preformatted(lines):
            return f"<pre>{'\n'.join(map(_escape_html_text, lines))}</pre>"
        case Section(title, children):
            content = "".join(map(_render_html_block, children))
            return f"<p><b>{_escape_html_text(title)}</b></p><div>{content}</div>"


def _render_html_table(table: Table) -> str:
    header = "" if table.header is None else _render_html_table_row(table, table.header, "th")
    body = "".join(_render_html_table_row(table, row, "td") for row in table.rows)
    return f'<table style="margin-left: 0"><thead>{header}</thead><tbody>{body}</tbody></table>'


def _render_html_table_row(table: Table, row: Sequence[str], tag: str) -> str:
    cells = []
    for column, text in enumerate(row):
        styles = [f"text-align: {'left' if column < table.label_columns else 'right'}"]
        if column in table.dividers:
            styles.append(_DIVIDER_STYLE)
        cells.append(f'<{tag} style="{"; ".join(styles)}">{_escape_html_text(text)}</{tag}>')
    return f"<tr>{''.join(cells)}</tr>"


def _escape_html_text(text: str) -> str:
    return escape(escape_control_characters(str(text)))
