// One end of a full-duplex link: it serialises frames onto the wire, and receives the other end's.
#pragma once

#include <ns3/random-variable-stream.h>
#include <ns3/traced-callback.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "sim/engine/alarm.h"
#include "sim/model/fabric_context.h"

namespace hopscope::sim {

class Device;

struct PortConfig {
  double rate_bps;
  Picoseconds delay;
  // Of a switch's buffer, for each class: what may arrive after a pause, and the share of what is
  // free that it may hold before that.
  std::uint64_t headroom_bytes;
  double pause_alpha;
};

class alignas(64) Port final : private Alarm {
 public:
  Port(Device& device, std::uint16_t number, const PortConfig& config, FabricContext& context);
  static constexpr std::size_t kBusyBytes = 128;  // at its start, which every frame needs

  static void connect(Port& a, Port& b);

  Device& device() const { return device_; }
  std::uint16_t number() const { return number_; }
  Port& peer() const { return *peer_; }
  // These two spare a look at the peer.
  std::uint32_t peer_id() const { return peer_id_; }
  std::uint16_t peer_number() const { return peer_number_; }

  Picoseconds free_at() const { return free_at_; }
  unsigned paused() const { return paused_; }  // a mask of classes
  Picoseconds paused_since(unsigned traffic_class) const { return paused_since_[traffic_class]; }
  std::uint64_t tx_bytes() const { return tx_bytes_; }  // as charged to the wire
  // The same, without the part that has yet to leave.
  double tx_bytes_by(Picoseconds now) const;
  // How long any class has been paused, in all.
  Picoseconds paused_time(Picoseconds now) const { return paused_time_ + (paused_ != 0 ? now : 0); }
  Picoseconds paused_time(unsigned traffic_class, Picoseconds now) const {
    const bool under_way = (paused_ >> traffic_class & 1) != 0;
    return ended_pauses_[traffic_class] + (under_way ? now - paused_since_[traffic_class] : 0);
  }

  // The frame follows the one that is being sent, if any.
  void send(Frame* frame, Picoseconds now);
  void send_flow_control(Frame::Kind kind, unsigned traffic_class, Picoseconds now);
  // The device hears `on_port_ready` no later than then.
  void wake_device_by(Picoseconds at) { ring_by(at); }

  // For the frames that it has yet to send. It is at most the rate that the port was made with.
  void set_rate(double rate_bps) { byte_time_ = nic::kBitPicosecondsPerByte / rate_bps; }
  // Faults of the wire that ends here. Neither touches pause frames.
  void set_loss(double probability, std::int64_t random_stream);
  void set_down(bool down, Picoseconds now);
  bool has_carrier() const { return dead_until_ != kNever; }
  // From the first bit of a sync message at one end to its last at the other.
  Picoseconds sync_latency() const;

  void arrive(Frame* frame, Picoseconds now);

 private:
  Picoseconds time_to_send(std::uint32_t bytes) const;
  std::optional<DropReason> wire_loss(Picoseconds now);
  void ring(Picoseconds now) override;
  [[gnu::noinline]] void take_sync(Frame* frame, Picoseconds now);
  void obey(Frame* frame, Picoseconds now);

  const std::uint16_t number_;
  std::uint8_t paused_ = 0;
  bool faulty_ = false;
  Device& device_;
  Port* peer_ = nullptr;
  Picoseconds free_at_ = 0;
  std::uint64_t tx_bytes_ = 0;
  double byte_time_;
  FabricContext& context_;
  const Picoseconds delay_;
  std::uint32_t peer_id_ = 0;
  std::uint16_t peer_number_ = 0;

 public:
  // The device's: the classes that have frames waiting, and the last that had its turn.
  std::uint8_t backlog = 0;
  std::uint8_t last_class = 0;
  // A frame, as it starts to leave.
  ns3::TracedCallback<const Frame&, const Port&, Picoseconds> sent;

 private:
  Picoseconds dead_until_ = 0;  // frames that arrive before this are lost
  double loss_ = 0;
  ns3::Ptr<ns3::UniformRandomVariable> random_;
  Picoseconds paused_time_ = 0;  // less the start of a pause that is under way
  std::array<Picoseconds, Classes::kMost> paused_since_{};
  std::array<Picoseconds, Classes::kMost> ended_pauses_{};

 public:
  std::uint64_t watchdog_drops = 0;  // the device's, from this port's queues
};

}  // namespace hopscope::sim
