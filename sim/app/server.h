// Carries out the controller's commands, while the simulation stands still.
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
#include "sim/record/packet_truth.h"
#include "sim/record/player.h"
#include "sim/record/recorders.h"

namespace hopscope::sim {

using Ids = std::vector<std::uint64_t>;

// Moves the rows into a message that has a repeated int64 for each of their columns.
void hand_over(Rows&& rows, google::protobuf::Message* table);

class Server {
 public:
  // Any but Run. Throws for a request that is wrong.
  pb::Reply handle(const pb::Request& request);
  pb::Reply after_run();
  void close_files();

  Fabric& fabric();
  FlowRunner& flows();
  bool is_under_ns3() const { return fabric_ && fabric_->driver() != nullptr; }
  bool has_stopped_flows() const { return has_stopped_flows_; }
  Picoseconds duration() const { return duration_; }  // the scenario's, under ns-3

 private:
  // In building.cc.
  void obey(const pb::Begin& command);
  void obey(const pb::AddHosts& command);
  void obey(const pb::AddSwitch& command);
  void obey(const pb::AddLinks& command);
  void obey(const pb::JoinNs3& command);
  void obey(const pb::AddTransport& command);
  void obey(const pb::AddGates& command);
  void obey(const pb::AddFlows& command);

  // In watching.cc.
  void obey(const pb::Capture& command);
  void obey(const pb::RecordTruth& command);
  void obey(const pb::RecordSeries& command);
  void obey(const pb::RecordTrace& command);
  void obey(const pb::RecordQueues& command);
  void obey(const pb::CountQueues& command);
  void obey(const pb::StartPlayer& command);
  void obey(const pb::PlayPackets& command);
  Player& player();
  void flush_records();
  void count_round_trips();
  void describe_threads();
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
  void obey(const pb::ReadRegisters& command);
  void clear_register(const pb::RegisterRange& range);
  void obey(const pb::CancelDigests& command);
  void obey(const pb::SetWire& command);
  void obey(const pb::SetRate& command);
  void obey(const pb::SlowDown& command);
  void obey(const pb::SetBlackholes& command);
  void read_pause_counters();
  void list_flows();
  void move_flows(const pb::FlowPorts& moved);
  void stop_flows();

  pb::Reply take_reply();

  pb::Reply reply_;
  Picoseconds duration_ = 0;
  bool has_stopped_flows_ = false;
  std::unique_ptr<Fabric> fabric_;
  std::vector<nic::Choice> schemes_;
  nic::Choice balancer_;
  TcpConfig tcp_{};
  std::uint16_t mtu_bytes_ = 0;
  std::unique_ptr<Recorders> recorders_;
  std::unique_ptr<Player> player_;
  std::unique_ptr<FlowRunner> flows_;
  std::unique_ptr<Incidents> incidents_;
  std::unique_ptr<GroundTruth> truth_;
  std::unique_ptr<PacketTruth> packet_truth_;
  std::string truth_folder_;
  std::unique_ptr<Clocks> clocks_;
  std::unique_ptr<ClockTruth> clock_truth_;
  std::unique_ptr<Series> series_;
  std::unique_ptr<BinaryTrace> trace_;
  std::unique_ptr<QueueHistograms> histograms_;
  std::vector<std::unique_ptr<PcapTap>> taps_;
};

}  // namespace hopscope::sim
