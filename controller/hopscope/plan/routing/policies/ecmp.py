"""Equal-cost multipath: flows are hashed evenly over the paths with the fewest hops."""

from hopscope.model.shortest_paths import Choices
from hopscope.plan.routing.policies import Policy


class Ecmp(Policy):
    def next_ports(self, switch: int) -> Choices:
        return self.paths.next_ports(switch)


POLICY = Ecmp
