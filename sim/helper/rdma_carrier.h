// Carries each flow as one WRITE, on a connection of its own.
#pragma once

#include "sim/helper/carrier.h"
#include "sim/helper/fabric.h"

namespace hopscope::sim {

class RdmaCarrier final : public Carrier {
 public:
  // Make it after the fabric's last host.
  explicit RdmaCarrier(Fabric& fabric);

  void open(Flow& flow, Picoseconds now) override;
  void send(const Flow& flow, Picoseconds now) override { fabric_.host(flow.spec.src).poll(now); }
  nic::SenderStats close(const Flow& flow, Picoseconds now) override;
  void move(const Flow& flow, Picoseconds now) override;
  std::optional<nic::Delays> delays(const Flow& flow, Picoseconds now) override {
    return fabric_.host(flow.spec.src).transport().delays(flow.sender_qp, now);
  }

 private:
  void on_host_end(RdmaHost& host, nic::QueuePair qp, bool finished) {
    on_end(host.transport().sender_state(qp).context, finished);
  }

  Fabric& fabric_;
};

}  // namespace hopscope::sim
