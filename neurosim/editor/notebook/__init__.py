"""The live editor in a notebook. Only `widget` imports anywidget, which is optional."""

from os import PathLike
from typing import TYPE_CHECKING

from neurosim.errors import add_error_key
from neurosim.network import Network
from neurosim.scenario.scenario import Scenario
from neurosim.validation import check_integer, require_optional_library

if TYPE_CHECKING:
    from neurosim.editor.notebook.widget import EditorWidget


def open_editor(
    subject: Network | Scenario | str | PathLike[str] | None = None, height: int = 640
) -> EditorWidget:
    """Return the editor as a widget, which a notebook displays.

    Parameters
    ----------
    subject : Network, Scenario, or the path or bundled name of a scenario, optional
        What the editor starts with. It is never changed. The default is an empty canvas.
    height : int
        The height in pixels.

    Returns
    -------
    EditorWidget
        Its `network` and `scenario` give what has been drawn.

    Examples
    --------
    >>> import neurosim as ns
    >>> editor = ns.open_editor("xor")
    >>> editor.network
    Network(2 inputs, 3 neurons, 6 synapses)
    """
    require_optional_library("anywidget", "the editor in a notebook")
    from neurosim.editor.notebook.widget import EditorWidget

    with add_error_key("height"):
        height = check_integer(height, 200, 10_000)
    return EditorWidget(subject, height)
