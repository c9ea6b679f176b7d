"""A button that saves a file from the notebook to the learner's computer."""

from base64 import b64encode
from html import escape
from mimetypes import guess_type

import ipywidgets as widgets

from harness.notebook.showing import Panel


def download_button(content: bytes, filename: str) -> widgets.Widget:
    """The content travels in the link, so it works on a remote server too."""
    address = f"data:{guess_type(filename)[0] or 'application/octet-stream'};base64,{b64encode(content).decode()}"
    name = escape(filename)
    style = "display:inline-block;width:auto;color:white;text-decoration:none"
    link = f'<a class="jupyter-button mod-primary" style="{style}" download="{name}" href="{address}">'
    return Panel("A download button", [widgets.HTML(f"{link}Download {name}</a>")])
