"""Native switches whose epochs a test turns, through the controller's own loop."""

import hopscope
from hopscope.control.epoch_loop import EpochLoop
from hopscope.control.new_runs import device_rows, fabric_decoder, new_manifest
from hopscope.decode.links import LinkDecoder
from hopscope.decode.pool import Pool
from hopscope.plan.description import link_rows
from hopscope.plan.nodes import NodePlan
from hopscope.store.writer import RunWriter
from hopscope.targets.v1model.driver import DirectDriver
from hopscope.targets.v1model.native import NativeDevice


def bridge(name, edge_ports=()):
    """A switch that sends everything to its port 1."""
    node = NodePlan(name, True, range(2), edge_ports=edge_ports)
    node.bridge_to(1)
    return node


class ByHand:
    """The snapshots in `missing`, by node and epoch, do not come."""

    def __init__(self, plan, missing=()):
        self._plan, self._missing = plan, missing
        self.devices = [NativeDevice(node) for node in plan.nodes]
        self._drivers = list(map(DirectDriver, self.devices, plan.nodes))
        for driver in self._drivers:
            driver.turn(0)

    def record(self, folder, epochs, drained=True):
        """`epochs` sends each epoch's packets, and then yields its start and its stop."""
        plan, self._epochs = self._plan, epochs
        with RunWriter(folder, manifest := new_manifest(plan, "sim", 0, 1, {})) as writer:
            writer.describe([link_rows(plan), *device_rows(manifest, plan.nodes)])
            decoder = fabric_decoder(plan, LinkDecoder(plan.links, Pool()), True, Pool())
            EpochLoop(plan, decoder, writer, None).run(self, self)
            manifest.drained = drained
        return hopscope.Run(folder)

    def wait_for_end(self):
        return next(self._epochs, None)

    def wait_for_arrivals(self, ended):
        pass

    def turn(self, ended):
        for driver in self._drivers:
            driver.turn(ended.number + 1)

    def read_out(self, ended):
        read = [d.read_out(ended.number, ended.start_ns, ended.stop_ns) for d in self._drivers]
        return {n: s for n, s in enumerate(read) if (n, ended.number) not in self._missing}
