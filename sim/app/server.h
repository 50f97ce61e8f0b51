// Carries out the controller's commands. The simulation moves only inside `run`, so the controller
// can react at any simulated time, and the same commands give the same bytes.
#pragma once

#include <memory>
#include <vector>

#include "sim/app/message.h"
#include "sim/helper/binary_trace.h"
#include "sim/helper/clock_truth.h"
#include "sim/helper/clocks.h"
#include "sim/helper/flow_runner.h"
#include "sim/helper/ground_truth.h"
#include "sim/helper/incidents.h"
#include "sim/helper/pcap_tap.h"
#include "sim/helper/queue_histograms.h"
#include "sim/helper/series.h"

namespace hopscope::sim {

class Server {
 public:
  ~Server() { fabric_.reset(); }

  // The field `command` names one of the methods below. Throws for a request that is wrong.
  Message handle(const Message& request);

 private:
  // In building.cc. `add_links` completes the fabric.
  void begin(const Message& request, Message& reply);
  void add_hosts(const Message& request, Message& reply);
  void add_tcp_hosts(const Message& request, Message& reply);
  void add_switch(const Message& request, Message& reply);
  void add_links(const Message& request, Message& reply);
  void add_gates(const Message& request, Message& reply);
  void add_flows(const Message& request, Message& reply);

  // In watching.cc.
  void capture(const Message& request, Message& reply);
  void record_truth(const Message& request, Message& reply);
  void record_series(const Message& request, Message& reply);
  void record_trace(const Message& request, Message& reply);
  void record_queues(const Message& request, Message& reply);
  void count_queues(const Message& request, Message& reply);
  void count_round_trips(const Message& request, Message& reply);
  void report(Message& reply);

  // In timekeeping.cc. `record_truth` comes before `add_clocks`.
  void add_clocks(const Message& request, Message& reply);
  void configure_clocks(const Message& request, Message& reply);
  void read_clocks(const Message& request, Message& reply);
  void disturb_clock(const Message& request, Message& reply);
  void close_clocks(const Message& request, Message& reply);
  Clocks& clocks();
  NodeClock& clock_of(std::uint64_t node);

  void write_entries(const Message& request, Message& reply);
  void read_register(const Message& request, Message& reply);
  void clear_register(const Message& request, Message& reply);
  void read_pause_counters(const Message& request, Message& reply);
  void set_wire(const Message& request, Message& reply);
  void set_blackholes(const Message& request, Message& reply);
  void list_flows(const Message& request, Message& reply);
  void move_flows(const Message& request, Message& reply);
  void run(const Message& request, Message& reply);
  void stop_flows(const Message& request, Message& reply);

  Fabric& fabric();
  FlowRunner& flows();
  Device& node(const Message& request) { return fabric().node(request.number("node")); }

  bool runs_tcp_ = false;
  std::unique_ptr<Fabric> fabric_;
  std::unique_ptr<FlowRunner> flows_;
  std::unique_ptr<Incidents> incidents_;
  std::unique_ptr<GroundTruth> truth_;
  std::string truth_folder_;
  std::unique_ptr<Clocks> clocks_;
  std::unique_ptr<ClockTruth> clock_truth_;
  std::unique_ptr<Series> series_;
  std::unique_ptr<BinaryTrace> trace_;
  std::unique_ptr<QueueHistograms> histograms_;
  std::vector<std::unique_ptr<PcapTap>> taps_;
};

}  // namespace hopscope::sim
