"""What the figures for papers share: their file, their style and their legend."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from hopscope.errors import InputError
from hopscope.store.outputs import save

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure

MARKERS = "os^Dv<>"

_FORMATS = ("pdf", "svg", "png")
_MOST_COLUMNS = 4
_LETTERS_PER_INCH = 11


@contextmanager
def figure_file(out: str | PathLike[str], inches: tuple[float, float]) -> Iterator["Figure"]:
    """Saves the figure as the block ends. Raises `InputError`."""
    if (form := Path(out).suffix[1:].lower()) not in _FORMATS:
        raise InputError(f"{out}: a figure's name ends in .{', .'.join(_FORMATS)}")
    import matplotlib
    from matplotlib.figure import Figure

    # Publishers refuse Type 3 fonts.
    with matplotlib.rc_context({"font.size": 8, "pdf.fonttype": 42, "text.parse_math": False}):
        yield (figure := Figure(inches, layout="constrained"))
        save(out, lambda file: figure.savefig(file, format=form, dpi=300))


def add_legend(
    figure: "Figure", handles: Sequence["Artist"], names: Sequence[str], title: str | None = None
) -> None:
    """Above the panels, in as many columns as fit. The figure grows to make room for all of it."""
    width, height = figure.get_size_inches()
    letters = int(width * _LETTERS_PER_INCH)
    wrapped = [textwrap.fill(name, letters) for name in names]
    for columns in range(min(len(names), _MOST_COLUMNS), 0, -1):
        legend = figure.legend(
            handles,
            wrapped,
            loc="outside upper center",
            ncols=columns,
            frameon=False,
            title=title and textwrap.fill(title, letters),
        )
        box = legend.get_window_extent()
        wide, high = (pixels / figure.dpi + 0.2 for pixels in (box.width, box.height))
        if wide <= width or columns == 1:
            figure.set_size_inches(max(width, wide), height + high)
            return
        legend.remove()
