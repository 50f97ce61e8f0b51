// ns-3's simulator, on our timing wheel. ns3::Simulator works as usual. The model's own events are
// scheduled again and again, so they skip its allocation, reference counts and virtual calls.
#pragma once

#include <ns3/simulator-impl.h>
#include <ns3/simulator.h>

#include <list>
#include <memory>
#include <unordered_map>
#include <utility>

#include "sim/model/timing_wheel.h"

namespace hopscope::sim {

class Engine final : public ns3::SimulatorImpl {
 public:
  // Makes this ns-3's simulator, in picoseconds. Call it before anything else of ns-3.
  static void install(std::uint64_t seed);
  static Engine& get() { return *installed_; }

  Picoseconds now() const { return now_; }
  // No event is due before this.
  Picoseconds next_time() const { return wheel_.next_time(); }
  // The event's owner keeps it for as long as the simulator exists.
  void schedule(Event& event, Picoseconds at) { wheel_.push(at, &event); }
  // Runs every event up to and including `until`, and stands there. False if it was stopped first.
  bool run(Picoseconds until);

  // Calls into a node of ns-3's own, which expects to be the context.
  template <typename Call>
  void within(std::uint32_t context, Call call) {
    const std::uint32_t outer = std::exchange(context_, context);
    call();
    context_ = outer;
  }

  void Run() override;
  void Stop() override { stopped_ = true; }
  // Later versions of ns-3 give an EventId.
  using Stopping = decltype(std::declval<ns3::SimulatorImpl&>().Stop(ns3::Time()));
  Stopping Stop(const ns3::Time& delay) override;
  void Destroy() override;
  bool IsFinished() const override { return stopped_ || next_time() == kNever; }
  ns3::Time Now() const override { return ns3::Time(now_); }
  ns3::Time GetMaximumSimulationTime() const override { return ns3::Time(kNever); }

  ns3::EventId Schedule(const ns3::Time& delay, ns3::EventImpl* event) override;
  ns3::EventId ScheduleNow(ns3::EventImpl* event) override { return Schedule(ns3::Time(0), event); }
  void ScheduleWithContext(std::uint32_t context, const ns3::Time& delay,
                           ns3::EventImpl* event) override;
  ns3::EventId ScheduleDestroy(ns3::EventImpl* event) override;
  void Remove(const ns3::EventId& id) override { Cancel(id); }
  void Cancel(const ns3::EventId& id) override;
  bool IsExpired(const ns3::EventId& id) const override;
  ns3::Time GetDelayLeft(const ns3::EventId& id) const override;

  void SetScheduler(ns3::ObjectFactory) override {}
  std::uint32_t GetSystemId() const override { return 0; }
  std::uint32_t GetContext() const override { return context_; }
  std::uint64_t GetEventCount() const override { return fired_; }

 private:
  // An event that came through ns3::Simulator.
  struct Guest final : Event {
    void fire(Picoseconds now) override;
    ns3::EventId id;
  };

  ns3::EventId admit(std::uint32_t context, const ns3::Time& delay, ns3::EventImpl* event);
  void fire_until(Picoseconds until);

  static inline Engine* installed_ = nullptr;

  Picoseconds now_ = 0;
  std::uint64_t fired_ = 0;
  bool stopped_ = false;
  TimingWheel wheel_;
  std::uint32_t context_ = ns3::Simulator::NO_CONTEXT;
  std::uint32_t next_uid_ = ns3::EventId::UID::VALID;
  std::unordered_map<std::uint32_t, Guest> guests_;
  std::list<ns3::EventId> at_destruction_;
};

inline Picoseconds simulator_now() { return Engine::get().now(); }

}  // namespace hopscope::sim
