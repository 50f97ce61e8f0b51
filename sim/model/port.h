// One end of a full-duplex link: it serialises frames onto the wire, and receives the other end's.
#pragma once

#include <ns3/random-variable-stream.h>
#include <ns3/traced-callback.h>

#include <algorithm>
#include <cstdint>

#include "sim/model/frame.h"

namespace hopscope::sim {

class Device;

struct PortConfig {
  double rate_bps;
  Picoseconds delay;
  std::uint32_t framing_bytes;   // charged for each frame: preamble, FCS and gap
  std::uint32_t headroom_bytes;  // of a switch's buffer, for what arrives after a pause
};

class Port {
 public:
  Port(Device& device, std::uint16_t number, const PortConfig& config, Medium& medium);
  static void connect(Port& a, Port& b);

  Device& device() const { return device_; }
  std::uint16_t number() const { return number_; }
  Port& peer() const { return *peer_; }
  const PortConfig& config() const { return config_; }

  Picoseconds free_at() const { return free_at_; }
  bool paused() const { return paused_since_ != kNever; }
  Picoseconds paused_since() const { return paused_since_; }
  bool ready(Picoseconds now) const { return now >= free_at_ && !paused(); }
  std::uint64_t tx_bytes() const { return tx_bytes_; }  // as charged to the wire

  // The frame follows the one that is being sent, if any.
  void send(Frame* frame, Picoseconds now);
  void send_flow_control(Frame::Kind kind, Picoseconds now);
  // The device hears `on_port_ready` no later than then.
  void wake_device_by(Picoseconds at, Picoseconds now) { alarm_.ring_by(at, now); }

  // Faults of the wire that ends here. Neither touches pause frames.
  void set_loss(double probability, std::int64_t random_stream);
  void set_down(bool down, Picoseconds now);

  void arrive(Frame* frame);

  // A frame, as it starts to leave.
  ns3::TracedCallback<const Frame&, Picoseconds> sent;

 private:
  static constexpr std::uint32_t kShortestFrame = 60;

  Device& device_;
  Medium& medium_;
  Port* peer_ = nullptr;
  Picoseconds free_at_ = 0;
  Picoseconds paused_since_ = kNever;
  std::uint64_t tx_bytes_ = 0;
  const double byte_time_;
  const PortConfig config_;
  Picoseconds dead_until_ = 0;  // frames that arrive before this are lost
  double loss_ = 0;
  const std::uint16_t number_;
  ns3::Ptr<ns3::UniformRandomVariable> random_;
  Alarm alarm_;
};

}  // namespace hopscope::sim
