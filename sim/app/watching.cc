// The commands that ask for records of the run, and the report that brings them.
#include <stdexcept>

#include "sim/app/server.h"

namespace hopscope::sim {

void hand_over(Rows&& rows, google::protobuf::Message* table) {
  const int width = table->GetDescriptor()->field_count();
  if (!rows.cells.empty() && rows.width != width) {
    throw std::logic_error(table->GetTypeName() + " has other columns than its rows");
  }
  for (std::size_t cell = 0; cell < rows.cells.size(); ++cell) {
    const auto* column = table->GetDescriptor()->field(static_cast<int>(cell % width));
    table->GetReflection()->AddInt64(table, column, rows.cells[cell]);
  }
  rows.cells.clear();
}

void Server::obey(const pb::Capture& command) {
  Port& port = fabric().node(command.node()).port(command.port());
  taps_.push_back(std::make_unique<PcapTap>(fabric(), port, command.path()));
}

void Server::obey(const pb::RecordTruth& command) {
  truth_folder_ = command.folder();
  truth_ = std::make_unique<GroundTruth>(fabric(), truth_folder_, command.interval_ps());
  if (command.lists_packets())
    packet_truth_ = std::make_unique<PacketTruth>(fabric(), truth_folder_);
}

void Server::flush_records() {
  if (recorders_) recorders_->flush();
  report();
}

void Server::obey(const pb::StartPlayer& command) {
  Player::Watch watch{command.since_ps(), command.until_ps(), command.every_ps(),
                      copy_as<std::vector<bool>>(command.nodes()), command.mtu_bytes()};
  player_ = std::make_unique<Player>(fabric(), std::move(watch));
}

Player& Server::player() {
  if (!player_) throw std::logic_error("StartPlayer comes first");
  return *player_;
}

void Server::obey(const pb::PlayPackets& played) {
  std::size_t at = 0;
  for (int i = 0; i < played.time_ps_size(); at += played.header_bytes(i++)) {
    player().add(played.host(i),
                 {played.time_ps(i), static_cast<std::uint16_t>(played.port(i)), played.ip_bytes(i),
                  played.headers().substr(at, played.header_bytes(i))},
                 {static_cast<Player::Fate>(played.fate(i)),
                  static_cast<std::uint16_t>(played.lost_port(i)), played.lost_node(i)});
  }
}

void Server::obey(const pb::RecordSeries& command) {
  series_ = std::make_unique<Series>(fabric(), flows(), command.start_ps(), command.stop_ps(),
                                     command.period_ps());
  for (int i = 0; i < command.node_size(); ++i) {
    series_->watch_port(fabric().node(command.node(i)).port(command.port(i)));
  }
}

void Server::obey(const pb::RecordTrace& command) {
  const TraceConfig config{
      command.path(),          copy_as<Ids>(command.nodes()), copy_as<Ids>(command.labels()),
      command.payload_bytes(), command.pause_time(),          command.timestamps()};
  trace_ = std::make_unique<BinaryTrace>(fabric(), flows(), config);
}

void Server::obey(const pb::RecordQueues& command) {
  histograms_ = std::make_unique<QueueHistograms>(fabric(), command.first_ps(), command.last_ps(),
                                                  command.period_ps(), command.bin_bytes());
}

void Server::obey(const pb::CountQueues& command) {
  if (!histograms_) throw std::logic_error("RecordQueues comes first");
  hand_over(histograms_->counts(command.time_ps()), reply_.mutable_queue_counts());
}

void Server::count_round_trips() {
  Rows rows;
  const auto all = std::make_unique<RoundTrips>();
  fabric().context().round_trips.for_each([&](const RoundTrips& part) { all->add(part); });
  all->for_each([&](auto... values) { rows.add(values...); });
  hand_over(std::move(rows), reply_.mutable_round_trips());
}

void Server::describe_threads() {
  const Engine& engine = fabric().engine();
  pb::Threads& threads = *reply_.mutable_threads();
  threads.set_most_used(engine.most_threads_used());
  threads.set_saved_seconds(engine.saved_seconds());
  for (std::size_t i = 0; i < GainEstimate::kPartitions.size(); ++i) {
    (*threads.mutable_time_shares())[GainEstimate::kPartitions[i]] =
        engine.estimate().time_share(i);
  }
}

void Server::report() {
  const FabricContext& context = fabric().context();
  pb::Report& report = *reply_.mutable_report();
  context.traffic.for_each([&](const Traffic& part) {
    report.set_transmissions(report.transmissions() + part.transmissions - part.sync_transmissions);
    report.set_delivered_bytes(report.delivered_bytes() + part.delivered_bytes);
  });
  report.set_events(context.engine.fired());
  report.set_frames_in_flight(context.frames.in_use());
  report.set_has_flows(flows().has_flows());
  report.set_next_event_ps(context.engine.next_time());
  hand_over(std::move(flows().starts), report.mutable_starts());
  hand_over(std::move(flows().ends), report.mutable_ends());
  hand_over(std::move(flows().gates().openings), report.mutable_openings());
  hand_over(std::move(flows().gates().steps), report.mutable_steps());
  hand_over(std::move(flows().delays), report.mutable_delays());
  hand_over(std::move(flows().hop_delays), report.mutable_hop_delays());
  hand_over(std::move(incidents_->pauses), report.mutable_pauses());
  hand_over(std::move(incidents_->deadlocks), report.mutable_deadlocks());
  hand_over(std::move(incidents_->stalls), report.mutable_stalls());
  if (recorders_) report.set_record_parts(recorders_->take_parts());
  if (player_) hand_over(std::move(player_->passages), report.mutable_passages());
  if (clocks_) {
    hand_over(std::move(clocks_->notices), report.mutable_clock_notices());
    hand_over(std::move(clocks_->samples), report.mutable_clock_samples());
    hand_over(std::move(clocks_->outages), report.mutable_clock_outages());
    hand_over(std::move(clocks_->syncs), report.mutable_clock_syncs());
  }
  if (series_) {
    hand_over(std::move(series_->port_rows), report.mutable_port_samples());
    hand_over(std::move(series_->flow_rows), report.mutable_flow_samples());
  }
}

}  // namespace hopscope::sim
