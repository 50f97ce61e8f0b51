#include "sim/model/device.h"

#include <ns3/trace-source-accessor.h>

namespace hopscope::sim {

ns3::TypeId Device::GetTypeId() {
  static const ns3::TypeId id =
      ns3::TypeId("hopscope::Device")
          .SetParent<ns3::Object>()
          .SetGroupName("hopscope")
          .AddTraceSource("Drop", "A frame was lost here, or on its way here.",
                          ns3::MakeTraceSourceAccessor(&Device::dropped_),
                          "void (const Frame&, const Port&, DropReason)");
  return id;
}

Port& Device::add_port(const PortConfig& config) {
  const auto number = static_cast<std::uint16_t>(ports_.size());
  return *ports_.emplace_back(std::make_unique<Port>(*this, number, config, medium_));
}

}  // namespace hopscope::sim
