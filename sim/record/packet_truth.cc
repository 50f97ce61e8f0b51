#include "sim/record/packet_truth.h"

#include "nic/record/tcp_headers.h"

namespace hopscope::sim {

PacketTruth::PacketTruth(Fabric& fabric, const std::string& folder)
    : packets_(folder + "/packets.csv"),
      passages_(folder + "/passages.csv"),
      sent_(fabric.size()),
      journeys_(fabric.engine().threads()),
      watcher_(fabric, [this](const Frame& frame, const Passages::Passage& passage) {
        const Journey& journey = journeys_[frame];
        Engine::report([this, host = journey.host, number = journey.number, passage] {
          passages_ << host << ',' << number << ',' << passage.port.device().id() << ','
                    << passage.port.number() << ',' << passage.enter << ',' << passage.leave << ','
                    << passage.bytes << '\n';
        });
      }) {
  if (!packets_ || !passages_) throw std::runtime_error("cannot write into " + folder);
  packets_ << "node,packet,time_ps,headers,fate\n";
  passages_ << "node,packet,switch,port,enter_ps,leave_ps,bytes\n";
  fabric.connect("Send", ns3::MakeCallback(&PacketTruth::on_send, this));
  fabric.connect("SendFromStack", ns3::MakeCallback(&PacketTruth::on_send_from_stack, this));
  fabric.connect("Arrival", ns3::MakeCallback(&PacketTruth::on_arrival, this));
  fabric.connect("Drop", ns3::MakeCallback(&PacketTruth::on_drop, this));
}

void PacketTruth::on_send_from_stack(const Frame& frame) {
  const std::size_t held = frame.held() - kEthernetBytes;
  begin(frame, std::min(held, record::TcpHeaders(frame.data() + kEthernetBytes, held).size()));
}

void PacketTruth::begin(const Frame& frame, std::size_t header_bytes) {
  const std::uint32_t host = nic::load32(frame.data() + 6) & 0xffffff;  // See `store_mac`.
  const auto* ip = reinterpret_cast<const char*>(frame.data() + kEthernetBytes);
  journeys_[frame] = {host, sent_[host]++, simulator_now(), {ip, header_bytes}};
}

void PacketTruth::on_arrival(const Frame& frame, const Port& port) {
  if (!port.device().is_host()) return;
  const bool is_marked =
      (nic::IpHeader(frame.data() + kEthernetBytes).tos() & nic::kEcnMarked) == nic::kEcnMarked;
  end(frame, frame.kind == Frame::Kind::kTrimmed ? "trimmed" : is_marked ? "marked" : "arrived");
}

// A packet that is trimmed is reported as dropped, and may be reported again as it arrives.
void PacketTruth::on_drop(const Frame& frame, const Port&, DropReason) { end(frame, "lost"); }

void PacketTruth::end(const Frame& frame, const char* fate) {
  Engine::report([this, journey = journeys_[frame], fate] {
    packets_ << journey.host << ',' << journey.number << ',' << journey.sent << ',';
    for (const unsigned char byte : journey.headers)
      packets_ << "0123456789abcdef"[byte >> 4] << "0123456789abcdef"[byte & 15];
    packets_ << ',' << fate << '\n';
  });
}

}  // namespace hopscope::sim
