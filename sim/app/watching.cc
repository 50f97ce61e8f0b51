// The commands that ask for records of the run, and the report that brings them.
#include <stdexcept>

#include "sim/app/server.h"

namespace hopscope::sim {
namespace {

void hand_over(Rows&& rows, const std::string& name, Message& reply) {
  reply.append(name, rows.cells.data(), rows.cells.size());
  rows.cells.clear();
}

}  // namespace

void Server::capture(const Message& request, Message&) {
  taps_.push_back(std::make_unique<PcapTap>(node(request).port(request.number("port")),
                                            fabric().medium().classes, request.text("path")));
}

void Server::record_truth(const Message& request, Message&) {
  truth_folder_ = request.text("folder");
  truth_ = std::make_unique<GroundTruth>(fabric(), truth_folder_,
                                         request.number<Picoseconds>("interval_ps"));
}

void Server::record_series(const Message& request, Message&) {
  series_ = std::make_unique<Series>(fabric(), flows(), request.number<Picoseconds>("start_ps"),
                                     request.number<Picoseconds>("stop_ps"),
                                     request.number<Picoseconds>("period_ps"));
  const auto nodes = request.numbers("nodes");
  const auto ports = request.numbers("ports");
  for (std::size_t i = 0; i < nodes.size(); ++i)
    series_->watch_port(fabric().node(nodes[i]).port(ports.at(i)));
}

void Server::record_trace(const Message& request, Message&) {
  trace_ = std::make_unique<BinaryTrace>(
      fabric(), flows(),
      TraceConfig{request.text("path"), request.numbers("nodes"), request.numbers("labels"),
                  request.number32("payload_bytes"), request.number32("pause_time"),
                  request.flag("timestamps")});
}

void Server::record_queues(const Message& request, Message&) {
  histograms_ = std::make_unique<QueueHistograms>(
      fabric(), request.number<Picoseconds>("first_ps"), request.number<Picoseconds>("last_ps"),
      request.number<Picoseconds>("period_ps"), request.number32("bin_bytes"));
}

void Server::count_queues(const Message& request, Message& reply) {
  if (!histograms_) throw std::logic_error("`record_queues` comes first");
  hand_over(histograms_->counts(request.number<Picoseconds>("time_ps")), "counts", reply);
}

void Server::count_round_trips(const Message&, Message& reply) {
  Rows rows;
  fabric().medium().round_trips.for_each([&](auto... values) { rows.add(values...); });
  hand_over(std::move(rows), "counts", reply);
}

void Server::report(Message& reply) {
  reply.append("now_ps", static_cast<std::uint64_t>(simulator_now()));
  reply.append("transmissions",
               fabric().medium().transmissions - fabric().medium().sync_transmissions);
  reply.append("frames_in_flight", fabric().medium().frames.in_use());
  reply.append("has_flows", flows().running() > 0 || flows().next_start() != kNever);
  reply.append("next_event_ps", static_cast<std::uint64_t>(Engine::get().next_time()));
  hand_over(std::move(flows().starts), "starts", reply);
  hand_over(std::move(flows().ends), "ends", reply);
  hand_over(std::move(flows().delays), "delays", reply);
  hand_over(std::move(flows().hop_delays), "hop_delays", reply);
  hand_over(std::move(incidents_->pauses), "pauses", reply);
  hand_over(std::move(incidents_->deadlocks), "deadlocks", reply);
  hand_over(std::move(incidents_->stalls), "stalls", reply);
  if (clocks_) {
    hand_over(std::move(clocks_->notices), "clock_notices", reply);
    hand_over(std::move(clocks_->samples), "clock_samples", reply);
    hand_over(std::move(clocks_->outages), "clock_outages", reply);
    hand_over(std::move(clocks_->syncs), "clock_syncs", reply);
  }
  if (!series_) return;
  hand_over(std::move(series_->port_rows), "port_samples", reply);
  hand_over(std::move(series_->flow_rows), "flow_samples", reply);
}

}  // namespace hopscope::sim
