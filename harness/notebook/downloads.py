"""A button that saves a file from the notebook to the learner's computer."""

from base64 import b64encode
from html import escape
from mimetypes import guess_type

import ipywidgets as widgets


class _Link(widgets.HTML):
    def __repr__(self) -> str:
        # What a saved notebook shows in its place.
        return "[A download button: run this cell to see it]"


def download_button(content: bytes, filename: str) -> widgets.Widget:
    """The content travels in the link, so it works on a remote server too."""
    address = f"data:{guess_type(filename)[0] or 'application/octet-stream'};base64,{b64encode(content).decode()}"
    name = escape(filename)
    style = "display:inline-block;width:auto;color:white;text-decoration:none"
    link = f'<a class="jupyter-button mod-primary" style="{style}" download="{name}" href="{address}">'
    return _Link(f"{link}Download {name}</a>")
