// What every host has, whatever its transport: its addresses, and the translated P4 meters.
#pragma once

#include "generated/host_program.h"
#include "nic/core/wire.h"
#include "sim/model/device.h"

namespace hopscope::sim {

class Host : public Device {
 public:
  p4::Pipeline& pipeline() override { return meters_; }
  const nic::HostAddresses& addresses() const { return addresses_; }

 protected:
  static constexpr std::uint32_t kEthernetBytes = 14;

  // A host that is not `metered` has no use for their program.
  Host(std::uint32_t id, FabricContext& context, const nic::HostAddresses& addresses, bool metered,
       const p4::RegisterSizes& sizes)
      : Device(id, context), addresses_(addresses), metered_(metered), meters_(sizes) {}

  // Starts a frame, and gives the place for `held` of the packet's `ip_bytes`.
  std::uint8_t* begin_frame(Frame& frame, const Port& out, std::uint32_t held,
                            std::uint32_t ip_bytes, bool ipv6) const {
    std::uint8_t* bytes = frame.reset(kEthernetBytes + held, kEthernetBytes + ip_bytes);
    store_mac(bytes, out.peer_id(), out.peer_number());
    store_mac(bytes + 6, id(), out.number());
    nic::store16(bytes + 12, nic::ether_type(ipv6));
    return bytes + kEthernetBytes;
  }

  bool meter(p4::FrameView& view, std::uint16_t port, Picoseconds now) {
    if (!metered_) return true;
    const std::uint64_t local_ns = local_nanoseconds(now);
    return meters_.process(view, {port, local_ns}, {local_ns}).has_value();
  }

  void meter_and_send(Frame* frame, Port& out, Picoseconds now) {
    p4::FrameView view = frame->view();
    const auto stack_side = static_cast<std::uint16_t>(kStackSide + out.number());
    if (!meter(view, stack_side, now)) return drop(frame, out, DropReason::kPipeline);
    frame->adopt(view);
    out.send(frame, now);
  }

 private:
  static constexpr std::uint16_t kStackSide = 256;  // see p4src/v1model/host.p4

  const nic::HostAddresses addresses_;
  const bool metered_;
  p4::HostProgram meters_;
};

}  // namespace hopscope::sim
