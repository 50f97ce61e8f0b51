"""Whether the controller routes around the faults that it finds. See docs/repair.md."""

from typing import Annotated

from pydantic import Field

from hopscope.model import units
from hopscope.model.documents import Section, Time, short_for


class Repair(Section):
    enabled: bool = True
    """Whether the controller routes around faults."""
    loss_rate: float = Field(0.001, alias="loss-rate", gt=0, le=1)
    """A link that silently loses this share of its packets is avoided."""
    retry_ps: Time | None = Field(None, alias="retry", gt=0, le=86_400 * units.SECOND)
    """An avoided link is tried again after this long. By default it stays out until `hopscope
    restore`."""


RepairSetting = Annotated[Repair, short_for("enabled")]
