// What switches and hosts have in common: ports, and a translated P4 program.
#pragma once

#include <ns3/object.h>
#include <ns3/traced-callback.h>

#include <memory>
#include <vector>

#include "sim/model/node_clock.h"

namespace hopscope::sim {

class Device : public ns3::Object, protected NodeMemory {
 public:
  static ns3::TypeId GetTypeId();

  std::uint32_t id() const { return id_; }
  virtual bool is_host() const = 0;
  NodeEvents& events() const { return events_; }
  virtual p4::Pipeline& pipeline() = 0;

  // Ports count from 0.
  virtual Port& add_port(const PortConfig& config);
  Port& port(std::size_t number) const { return *ports_.at(number); }
  std::size_t port_count() const { return ports_.size(); }
  // What waits for the port, in all of its classes. A host holds no queue.
  virtual std::uint64_t queue_bytes(const Port&) const { return 0; }

  virtual void receive(Port& port, Frame* frame, Picoseconds now) = 0;
  // The port may have become free, or been paused or resumed.
  virtual void on_port_ready(Port& port, Picoseconds now) = 0;
  void on_flow_control(const Port& port, const Frame& frame) { flow_control_(frame, port); }

  // Gives a function that disconnects the trace sinks that have been connected since.
  virtual std::function<void()> mark_sinks() = 0;

  // `port` is the one that the frame came in by, or the one in whose queue it was lost.
  void drop(Frame* frame, const Port& port, DropReason reason) {
    if (frame->kind != Frame::Kind::kTrimmed) dropped_(*frame, port, reason);
    context_.frames.give_back(frame);
  }

 protected:
  // Devices count from 0.
  explicit Device(FabricContext& context)
      : events_(context.engine.add_node(this)), id_(events_.node()), context_(context) {}

  template <typename... Sources>
  static std::function<void()> restorer(Sources&... sources) {
    return [&sources..., were = std::tuple(sources...)] { std::tie(sources...) = were; };
  }

  void list_ports(nic::Footprint& footprint) const;
  // What its pipeline takes the time to be.
  std::uint64_t local_nanoseconds(Picoseconds now) const {
    if (__builtin_expect(clock != nullptr, 0)) now = clock->time(now);
    return static_cast<std::uint64_t>(now) / nic::kNanosecond;
  }
  // One class of one port.
  std::size_t class_index(const Port& port, unsigned traffic_class) const {
    return port.number() * context_.classes.count + traffic_class;
  }

 private:
  NodeEvents& events_;
  const std::uint32_t id_;

 public:
  NodeClock* clock = nullptr;  // none: it keeps perfect time

 protected:
  FabricContext& context_;
  std::vector<std::unique_ptr<Port>> ports_;
  ns3::TracedCallback<const Frame&, const Port&> arrived_, flow_control_;
  ns3::TracedCallback<const Frame&, const Port&, DropReason> dropped_;
};

}  // namespace hopscope::sim
