// Carries out the controller's commands. The simulation moves only inside `run`, so the controller
// can react at any simulated time, and the same commands give the same bytes.
#pragma once

#include <memory>
#include <vector>

#include "sim/app/message.h"
#include "sim/helper/flow_runner.h"
#include "sim/helper/ground_truth.h"
#include "sim/helper/pcap_tap.h"

namespace hopscope::sim {

class Server {
 public:
  ~Server() { fabric_.reset(); }

  // The field `command` names one of the methods below. Throws for a request that is wrong.
  Message handle(const Message& request);

 private:
  void begin(const Message& request, Message& reply);
  void add_host(const Message& request, Message& reply);
  void add_switch(const Message& request, Message& reply);
  void add_links(const Message& request, Message& reply);
  void add_flows(const Message& request, Message& reply);
  void write_entries(const Message& request, Message& reply);
  void read_register(const Message& request, Message& reply);
  void clear_register(const Message& request, Message& reply);
  void set_wire(const Message& request, Message& reply);
  void set_blackholes(const Message& request, Message& reply);
  void capture(const Message& request, Message& reply);
  void record_truth(const Message& request, Message& reply);
  void run(const Message& request, Message& reply);
  void stop_flows(const Message& request, Message& reply);
  void count_deadlocks(const Message& request, Message& reply);

  Fabric& fabric();
  FlowRunner& flows();
  Device& node(const Message& request) { return fabric().node(request.number("node")); }
  void report(Message& reply);

  std::unique_ptr<Fabric> fabric_;
  std::unique_ptr<FlowRunner> flows_;
  std::unique_ptr<GroundTruth> truth_;
  std::vector<std::unique_ptr<PcapTap>> taps_;
};

}  // namespace hopscope::sim
