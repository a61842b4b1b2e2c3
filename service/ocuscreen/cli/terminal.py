"""How commands print their figures."""

from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from ocuscreen.statistics import Rate

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
"""Standard output. Names and labels are users' text, and stay as they were written."""


def titled_table(title: str, *columns: str) -> Table:
    return Table(*columns, title=title, box=box.SIMPLE_HEAD)


def counted(rate: "Rate | None") -> str:
    return f"{rate.count}/{rate.of}" if rate else ""
