"""Whether the controller routes around the faults that it finds. See docs/repair.md."""

from typing import Annotated

from pydantic import Field

from hopscope.model import units
from hopscope.model.documents import Section, Time, short_for


class Repair(Section):
    enabled: bool = True
    # A link that silently loses this share of its packets is left.
    loss_rate: float = Field(0.001, alias="loss-rate", gt=0, le=1)
    # After this long it is tried again. By default it stays out until the user puts it back.
    retry_ps: Time | None = Field(None, alias="retry", gt=0, le=86_400 * units.SECOND)


RepairSetting = Annotated[Repair, short_for("enabled")]
