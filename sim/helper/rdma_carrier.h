// Carries each flow as one WRITE. As in NCCL, an immediate tells its receiver that it is there.
#pragma once

#include "sim/helper/carrier.h"
#include "sim/helper/fabric.h"

namespace hopscope::sim {

class RdmaCarrier final : public Carrier {
 public:
  // Make it after the fabric's last host.
  explicit RdmaCarrier(Fabric& fabric);

  void prepare(Flow& flow) override;
  void listen(const Flow& flow, Picoseconds now) override;
  void stop_listening(const Flow& flow, Picoseconds now) override;
  void open(const Flow& flow, Picoseconds now) override;
  void send(const Flow& flow, Picoseconds now) override { fabric_.host(flow.spec.src).poll(now); }
  void write(const Flow& flow, Picoseconds now) override;
  nic::SenderStats stats(const Flow& flow) const override {
    return fabric_.host(flow.spec.src).transport().stats(flow.sender_qp);
  }
  void close(const Flow& flow, Picoseconds now) override {
    fabric_.host(flow.spec.src).transport().destroy(flow.sender_qp, now);
  }
  void move(const Flow& flow, Picoseconds now) override;
  std::optional<nic::Delays> delays(const Flow& flow, Picoseconds now) override {
    return fabric_.host(flow.spec.src).transport().delays(flow.sender_qp, now);
  }

 private:
  void on_host_sent_all(Host& host, nic::QueuePair qp) {
    on_sent_all(host.transport().sender_state(qp).context);
  }
  void on_immediate(Host&, std::uint32_t flow) { on_arrival(flow); }
  void on_host_end(Host& host, nic::QueuePair qp, bool finished) {
    on_end(host.transport().sender_state(qp).context, finished);
  }

  nic::QueuePair new_qp(std::uint32_t host);
  nic::Peer either_end(const FlowSpec& spec) const;

  Fabric& fabric_;
  std::vector<nic::QueuePair> last_qps_;  // by host
};

}  // namespace hopscope::sim
