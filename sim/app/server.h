// Carries out the controller's commands. The simulation moves only inside `run`, so the controller
// can react at any simulated time, and the same commands give the same bytes.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "sim/app/messages.h"
#include "sim/helper/clock_truth.h"
#include "sim/helper/clocks.h"
#include "sim/helper/flow_runner.h"
#include "sim/helper/ground_truth.h"
#include "sim/helper/incidents.h"
#include "sim/helper/pcap_tap.h"
#include "sim/helper/series.h"
#include "sim/hpcc_sim/binary_trace.h"
#include "sim/hpcc_sim/queue_histograms.h"

namespace hopscope::sim {

using Ids = std::vector<std::uint64_t>;

// Moves the rows into a message that has a repeated int64 for each of their columns.
void hand_over(Rows&& rows, google::protobuf::Message* table);

class Server {
 public:
  ~Server() { fabric_.reset(); }

  // Throws for a request that is wrong.
  pb::Reply handle(const pb::Request& request);

 private:
  // In building.cc.
  void obey(const pb::Begin& command);
  void obey(const pb::AddHosts& command);
  void obey(const pb::AddSwitch& command);
  void obey(const pb::AddLinks& command);
  void obey(const pb::AddGates& command);
  void obey(const pb::AddFlows& command);

  // In watching.cc.
  void obey(const pb::Capture& command);
  void obey(const pb::RecordTruth& command);
  void obey(const pb::RecordSeries& command);
  void obey(const pb::RecordTrace& command);
  void obey(const pb::RecordQueues& command);
  void obey(const pb::CountQueues& command);
  void count_round_trips();
  void report();

  // In timekeeping.cc.
  void obey(const pb::AddClocks& command);
  void obey(const pb::ConfigureClocks& command);
  void obey(const pb::DisturbClock& command);
  void read_clocks();
  void close_clocks();
  Clocks& clocks();
  NodeClock& clock_of(std::uint64_t node);

  void obey(const pb::WriteEntries& command);
  void obey(const pb::ReadRegister& command);
  void obey(const pb::SetWire& command);
  void obey(const pb::SetBlackholes& command);
  void obey(const pb::Run& command);
  void read_pause_counters();
  void list_flows();
  void move_flows(const pb::FlowPorts& moved);
  void stop_flows();

  Fabric& fabric();
  FlowRunner& flows();

  pb::Reply reply_;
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
