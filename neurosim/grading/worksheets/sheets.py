"""One student's sheet, or its key, as HTML, LaTeX and CSV."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from html import escape
from itertools import pairwise
from typing import NamedTuple

from neurosim.grading.students import Student
from neurosim.grading.worksheets.exercises import Definition, Exercise, build_exercise
from neurosim.reporting.csv_text import render_csv
from neurosim.reporting.formatting import escape_control_characters
from neurosim.reporting.latex import escape_portable_latex

_MAX_COLUMNS = 12  # across a page; narrower cells are too small to write in
_MAX_HEADING_WORD_LENGTH = 9  # `threshold` fits its column without a line break
_GUESSING_NOTICE = "Guessed numbers earn no points."


@dataclass(frozen=True)
class Sheet:
    """One exercise, and its owner. `code` is printed on it, and identifies it in grading."""

    name: str  # of the student or the variant; empty if all get the same sheet
    code: str
    definition: Definition
    student: Student | None = None

    @cached_property
    def exercise(self) -> Exercise:
        """The table with its answers."""
        return build_exercise(self.definition)

    def validate_exercise(self) -> None:
        """Raise now any error that `exercise` would raise later."""
        _ = self.exercise


class WorksheetPage(NamedTuple):
    """A sheet as it is printed: blank, or as its key."""

    title: str
    task: str
    sheet: Sheet
    is_key: bool = False

    @property
    def heading(self) -> str:
        """The title, with a prefix for a key."""
        return f"Key: {self.title}" if self.is_key else self.title

    @property
    def needs_name_field(self) -> bool:
        """Whether the student must write a name on it."""
        return not (self.sheet.student or self.is_key)

    @property
    def paragraphs(self) -> list[str]:
        """The teacher's task, and then the instruction for the table."""
        task = [" ".join(text.split()) for text in re.split(r"\n\s*\n", self.task)]
        return [*filter(None, task), f"{self.sheet.exercise.instruction} {_GUESSING_NOTICE}"]

    @property
    def bullet_points_by_heading(self) -> dict[str, list[str]]:
        """The network and the conventions, by heading."""
        exercise = self.sheet.exercise
        lists = {"Network": exercise.neuron_descriptions, "Conventions": exercise.conventions}
        return {heading: items for heading, items in lists.items() if items}

    @property
    def lines(self) -> list[list[str]]:
        """The table, with its header."""
        exercise = self.sheet.exercise
        return [
            exercise.headings,
            *(exercise.answer_key_lines if self.is_key else exercise.lines_without_answers),
        ]

    def split_table_to_page_width(self) -> Iterator[tuple[list[list[str]], list[bool]]]:
        """Yield blocks that fit the page, with whether each column has a heavy left border."""
        exercise = self.sheet.exercise
        index_count = exercise.index_column_count
        capacity = _MAX_COLUMNS - index_count
        blocks: list[list[int]] = [[]]
        for start, stop in pairwise([index_count, *exercise.split_points, len(exercise.headings)]):
            for column in range(start, stop):
                # A neuron's columns stay together if they can.
                width = min(stop - start, capacity) if column == start else 1
                if len(blocks[-1]) + width > capacity:
                    blocks.append([])
                blocks[-1].append(column)
        lines = self.lines
        for block in blocks:
            columns = [*range(index_count), *block]
            borders = [column in (block[0], *exercise.group_starts) for column in columns]
            yield [[line[column] for column in columns] for line in lines], borders


def render_sheet_csv(page: WorksheetPage) -> str:
    """Return the sheet with a row for each line of text above the table."""
    texts = [page.heading]
    if page.sheet.name:
        texts.append(f"{page.sheet.name} (sheet {page.sheet.code})")
    texts += page.paragraphs
    texts += [item for items in page.bullet_points_by_heading.values() for item in items]
    lines = page.lines
    padding = [""] * (len(lines[0]) - 1)
    preamble = [[escape_control_characters(text), *padding] for text in [*filter(None, texts), ""]]
    return render_csv([*preamble, *lines])


# In print, a section is a table, since browsers repeat a table's header on each page.
_STYLE = """
@page { margin: 15mm }
body { font: 10pt/1.3 system-ui, sans-serif; max-width: 180mm; margin: auto; color: #000;
  background: #fff; overflow-wrap: anywhere }
@media screen { body { padding: 1em } section { margin-bottom: 3em } div { overflow-x: auto } }
@media print { section { display: table; width: 100%; table-layout: fixed }
  header { display: table-header-group; break-inside: avoid } }
section + section { break-before: page }
header p { display: flex; justify-content: space-between; gap: 2em }
h1 { font-size: 14pt; margin: 0 } h2 { font-size: inherit; margin: .5em 0 0 }
p, ul { margin: .3em 0 }
table { border-collapse: collapse; margin-top: .7em; text-align: center; font-size: 9.5pt;
  overflow-wrap: normal }
th, td { border: .5pt solid #666; padding: 0 2pt; height: 6.5mm; min-width: 10mm }
.compact td { height: 5.2mm }
th { font-size: 8.5pt; border-bottom: 1.5pt solid #000 }
.long { overflow-wrap: anywhere; width: 25mm }
tr, table:not(.compact) { break-inside: avoid } .border { border-left: 1.5pt solid #000 }
"""
_MAX_SPACIOUS_LINES = 20  # a longer table gets lower rows, to fit a page of A4 or US Letter


def render_sheets_html(pages: list[WorksheetPage]) -> str:
    """Return one document, in which each sheet starts a new page."""
    head = '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
    head += '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
    head += f"<title>{_escape_html(pages[0].heading)}</title>\n<style>{_STYLE}</style>\n"
    body = "".join(f"{line}\n" for page in pages for line in _render_worksheet_page_html(page))
    return f"{head}{body}</html>\n"


def _escape_html(text: str) -> str:
    return escape(escape_control_characters(text))


def _render_worksheet_page_html(page: WorksheetPage) -> Iterator[str]:
    yield "<section>\n<header><p>"
    if page.needs_name_field:
        yield f"<span>Name: {'_' * 40}</span>"
    if page.sheet.name:
        name = f"<b><bdi>{_escape_html(page.sheet.name)}</bdi></b>"
        yield f"<span>{name} (sheet {page.sheet.code})</span>"
    yield f"</p></header>\n<h1>{_escape_html(page.heading)}</h1>"
    yield from (f"<p>{_escape_html(text)}</p>" for text in page.paragraphs)
    for heading, items in page.bullet_points_by_heading.items():
        bullets = "".join(f"<li>{_escape_html(item)}</li>" for item in items)
        yield f"<h2>{heading}</h2>\n<ul>{bullets}</ul>"
    for (header, *lines), borders in page.split_table_to_page_width():
        style = ' class="compact"' if len(lines) > _MAX_SPACIOUS_LINES else ""
        yield f'<div><table{style} style="width: {min(22 * len(borders), 179)}mm">'
        yield f"<thead>{_render_html_row('th', header, borders)}</thead>"
        for line in lines:
            cells = [cell.replace("-", "\N{MINUS SIGN}") for cell in line]
            yield _render_html_row("td", cells, borders)
        yield "</table></div>"
    yield "</section>"


def _render_html_row(tag: str, cells: Iterable[str], borders: list[bool]) -> str:
    row = ""
    for cell, has_border in zip(cells, borders, strict=True):
        classes = ["border"] if has_border else []
        if tag == "th" and any(len(word) > _MAX_HEADING_WORD_LENGTH for word in cell.split()):
            classes.append("long")
        row += f'<{tag} class="{" ".join(classes)}">' if classes else f"<{tag}>"
        row += f"{_escape_html(cell)}</{tag}>"
    return f"<tr>{row}</tr>"


_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=15mm, top=10mm, includehead, headheight=26pt, headsep=8pt]{geometry}
\usepackage{array, longtable}
\ifdefined\Umathchar \usepackage{fontspec}\else \usepackage[T1]{fontenc}\fi
\pagestyle{empty}
\makeatletter
\newcommand{\pageheader}[1]{\gdef\@oddhead{\parbox[b]{\textwidth}{\raggedright #1}}}
\makeatother
\setlength{\LTpost}{0pt}
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\setlength{\tabcolsep}{1mm}
\newcolumntype{C}[1]{>{\centering\arraybackslash}p{#1}}
\newenvironment{facts}{\begin{list}{$\bullet$}{\topsep=-2pt \itemsep=0pt \parsep=0pt}}{\end{list}}
\begin{document}
\raggedright
"""
_T1_LETTERS = "ąĄęĘįĮųŲđĐðÐþÞı"  # the fonts of this preamble have these too


def render_sheets_latex(pages: list[WorksheetPage]) -> str:
    """Return one document, in which each sheet starts a new page."""
    body = "\n\\clearpage\n".join("\n\n".join(_render_worksheet_page_latex(page)) for page in pages)
    return f"{_PREAMBLE}{body}\n\\end{{document}}\n"


@lru_cache(maxsize=1024)  # the sheets of a class have most of their text in common
def _escape_latex(text: str, max_word_length: int = 30) -> str:
    """Escape `text`, and let a word that may not fit its line or its cell break anywhere."""
    words = []
    for word in escape_control_characters(text).split(" "):
        can_break = len(word) > max_word_length or not word.isascii()
        separator = r"\hspace{0pt}" if can_break else ""
        words.append(
            separator.join(c if c in _T1_LETTERS else escape_portable_latex(c) for c in word)
        )
    return " ".join(words)


def _render_worksheet_page_latex(page: WorksheetPage) -> Iterator[str]:
    fields = [r"Name: \rule{7cm}{0.4pt}"] if page.needs_name_field else []
    if page.sheet.name:
        fields.append(rf"\textbf{{{_escape_latex(page.sheet.name)}}} (sheet {page.sheet.code})")
    yield rf"\pageheader{{{r'\qquad '.join(fields)}}}"
    yield rf"{{\Large\bfseries {_escape_latex(page.heading)}\par}}"
    yield from map(_escape_latex, page.paragraphs)
    for heading, items in page.bullet_points_by_heading.items():
        bullets = "".join(f"\\item\\relax {_escape_latex(item)}\n" for item in items)
        yield f"\\textbf{{{heading}}}\n\\begin{{facts}}\n{bullets}\\end{{facts}}"
    for (header, *lines), borders in page.split_table_to_page_width():
        width = min(19, 174 / len(borders) - 2.2)
        stretch = 1.4 if len(lines) > _MAX_SPACIOUS_LINES else 1.7
        columns = "".join(f"{'||' if heavy else '|'}C{{{width:.1f}mm}}" for heavy in borders)
        headings = (
            rf"\footnotesize {_escape_latex(cell, _MAX_HEADING_WORD_LENGTH)}" for cell in header
        )
        yield "\n".join(
            [
                rf"{{\small\renewcommand{{\arraystretch}}{{{stretch}}}",
                rf"\begin{{longtable}}[l]{{{columns}|}}\hline",
                " & ".join(headings) + r" \\ \hline\hline\endhead",
                *(" & ".join(line).replace("-", "$-$") + r" \\ \hline" for line in lines),
                r"\end{longtable}}",
            ]
        )
