// What flows and a job's computations wait for. A gate is ready once enough of the events that it
// waits for have happened. It then takes its turn at its processor, if it has one, and opens after
// its delay.
//
// A gate of a host waits only for what that host sees, and so runs among the host's own events. A
// gate of the fabric runs between windows.
#pragma once

#include <deque>
#include <functional>
#include <queue>
#include <vector>

#include "sim/helper/fabric.h"
#include "sim/helper/rows.h"

namespace hopscope::sim {

struct GateSpec {
  static constexpr std::uint32_t kNone = ~0U;

  std::uint32_t needed;  // events
  Picoseconds delay;
  Picoseconds planned;  // If it opens later, its flows start as much later, and keep their spacing.
  std::uint32_t host = kNone;
  std::uint32_t processor = kNone;  // They count from 0, and each belongs to one host.
  bool is_step = false;             // of a job, which its host logs
};

class Gates {
 public:
  explicit Gates(Fabric& fabric) : fabric_(fabric), hosts_(fabric.size()) {}

  // These are called between windows. Gates count from 0, and `begin` comes after the last.
  void add(const GateSpec& spec);
  // `later` waits for `earlier` to open, or else only to get its processor.
  void join(std::uint32_t earlier, std::uint32_t later, bool at_start);
  // The engine stops as that gate opens, so that its flows need not be added before.
  void announce(std::uint32_t gate) { gates_.at(gate).is_announced = true; }
  void begin();
  // The host's computations that start from now on take so many times as long.
  void slow_down(std::uint32_t host, double factor) { agenda(host).factor = factor; }
  void stop() { stopped_ = true; }
  // Whether some will open with no more than the passing of time.
  bool are_due() const { return due_ > 0; }

  // One of the gate's events has happened, as a host has seen now. All nodes must stand still for a
  // gate of the fabric to open, so unless they do (`at_meeting`) it counts a lookahead later.
  void reach(std::uint32_t gate, Picoseconds now, bool at_meeting);

  bool is_of_host(std::uint32_t gate) const { return gates_[gate].spec.host != GateSpec::kNone; }
  // When a flow that is planned for `start` starts, or kNever while its gate is shut.
  Picoseconds shifted(std::uint32_t gate, Picoseconds start) const;

  // On the gate's host. A gate of the fabric calls it as soon as it knows when it opens.
  std::function<void(std::uint32_t gate, Picoseconds now)> on_open;
  // Between windows: a host's gate will open at that time.
  std::function<void(Picoseconds time)> on_due;
  // Between windows: a host's gate has opened.
  std::function<void(Picoseconds time)> on_passed;

  Rows steps, openings;

 private:
  struct Edge {
    std::uint32_t later;
    std::uint32_t next;  // of the same earlier gate
    bool at_start;
  };

  struct Gate {
    GateSpec spec;
    Picoseconds ready = 0, start = 0, opens = kNever;
    std::uint32_t first_edge = GateSpec::kNone;
    bool is_announced = false;
    bool is_awaited_at_start = false;
  };

  struct Task {
    enum Kind : std::uint8_t { kReach, kStart, kOpen, kQueue };

    Picoseconds time;
    std::uint32_t gate;
    Kind kind;

    // All gates that get ready at one time do so before the first of them takes its processor.
    auto rank() const { return std::tuple(time, kind == kQueue, gate, kind); }
    bool operator>(const Task& other) const { return rank() > other.rank(); }
  };

  struct Agenda final : Alarm {
    Agenda(Gates& all, NodeEvents& events) : Alarm(events), gates(all) {}
    void ring(Picoseconds now) override;

    Gates& gates;
    std::priority_queue<Task, std::vector<Task>, std::greater<>> tasks;
    double factor = 1;
  };

  Agenda& agenda(std::uint32_t host);
  void plan(const Task& task);
  void perform(const Task& task);
  void count(std::uint32_t gate, Picoseconds time);
  void queue_at_host(std::uint32_t gate);
  void open_in_fabric(std::uint32_t gate);
  template <typename Visit>
  void for_each_edge(const Gate& gate, Visit visit) const {
    for (std::uint32_t at = gate.first_edge; at != GateSpec::kNone; at = edges_[at].next) {
      visit(edges_[at]);
    }
  }

  Fabric& fabric_;
  std::deque<Gate> gates_;
  std::deque<Edge> edges_;
  std::vector<std::unique_ptr<Agenda>> hosts_;
  std::vector<Picoseconds> free_at_;  // by processor
  std::size_t due_ = 0;               // tasks
  bool stopped_ = false;
};

}  // namespace hopscope::sim
