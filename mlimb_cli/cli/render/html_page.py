"""One HTML page that needs no network and runs no script."""

import base64
import platform
from collections.abc import Sequence
from importlib import metadata, resources

import jinja2

from mlimb_cli._version import __version__
from mlimb_cli.cli.render.page import Bar, Page, Strong, Table, Verbatim
from mlimb_cli.cli.render.text import printable

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pyarrow", "matplotlib")


def report(title: str, page: Page, figures: Sequence[tuple[str, bytes]], command: str) -> bytes:
    """`figures` are captions with SVG."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    environment.filters["printable"] = printable
    environment.tests["a"] = isinstance
    template = resources.files(__package__).joinpath("html_page.html").read_text("utf-8")
    versions = [f"mlimb {__version__}", f"Python {platform.python_version()}"]
    versions += [f"{name} {metadata.version(name)}" for name in _LIBRARIES]
    html = environment.from_string(template).render(
        title=title,
        page=page,
        figures=[(caption, base64.b64encode(svg).decode()) for caption, svg in figures],
        command=command,
        versions=", ".join(versions),
        **{kind.__name__: kind for kind in (Bar, Verbatim, Strong, Table)},
    )
    return html.encode()
