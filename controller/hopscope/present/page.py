"""The page, as one text with its scripts and Plotly. It asks a server, or holds its answers."""

import base64
import hashlib
from collections.abc import Mapping
from importlib import resources

import jinja2

from hopscope.present.answers import Answer

_SCRIPTS = """words address filter source panels charts places readings map
    flows flow overview clocks incident link job sweep main"""


def _allowed(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def page(site: Answer, held: Mapping[str, str] | None, findings: Mapping[str, list[str]]) -> bytes:
    """`held` has the packed answers of a report. `findings` are shown where scripts do not run."""
    from plotly.offline import get_plotlyjs

    assets = resources.files("hopscope.present") / "assets"
    own = ((assets / f"{name}.js").read_text("utf-8") for name in _SCRIPTS.split())
    scripts = ["\n".join(['"use strict";', *own]), get_plotlyjs()]
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = templates.from_string((assets / "page.html").read_text("utf-8"))
    return template.render(
        site=site,
        held=held,
        findings=findings,
        style=(assets / "page.css").read_text("utf-8"),
        scripts=scripts,
        allowed=" ".join(map(_allowed, scripts)),
    ).encode()
