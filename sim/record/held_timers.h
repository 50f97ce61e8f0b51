// Takes the place of ns-3's simulator in a rerun. Each end of the connection has its own clock and
// its own events, and a timer fires only when the record says that one did.
#pragma once

#include <ns3/simulator-impl.h>

#include <map>

namespace hopscope::sim {

class HeldTimers final : public ns3::SimulatorImpl {
 public:
  struct Agenda {
    std::int64_t now = 0;
    std::multimap<std::int64_t, ns3::Ptr<ns3::EventImpl>> events;

    // Runs the earliest event if it is due by then, and moves the clock on to it.
    bool run_next(std::int64_t until) {
      while (!events.empty() && events.begin()->second->IsCancelled()) events.erase(events.begin());
      if (events.empty() || events.begin()->first > until) return false;
      const auto next = events.extract(events.begin());
      now = std::max(now, next.key());
      running = ns3::PeekPointer(next.mapped());
      next.mapped()->Invoke();
      next.mapped()->Cancel();
      running = nullptr;  // A later event may get its address.
      return true;
    }

    const ns3::EventImpl* running = nullptr;
  };

  Agenda* agenda = nullptr;  // of the end at work

  ns3::EventId Schedule(const ns3::Time& delay, ns3::EventImpl* event) override {
    const std::int64_t time = agenda->now + delay.GetTimeStep();
    agenda->events.emplace(time, ns3::Ptr<ns3::EventImpl>(event, false));
    return {event, static_cast<std::uint64_t>(time), 0, ++events_};
  }
  ns3::EventId ScheduleNow(ns3::EventImpl* event) override { return Schedule(ns3::Time(0), event); }
  void ScheduleWithContext(std::uint32_t, const ns3::Time& delay, ns3::EventImpl* event) override {
    Schedule(delay, event);
  }
  ns3::EventId ScheduleDestroy(ns3::EventImpl* event) override {
    return {ns3::Ptr<ns3::EventImpl>(event, false), 0, 0, 0};
  }
  bool IsExpired(const ns3::EventId& id) const override {
    ns3::EventImpl* event = id.PeekEventImpl();
    return event == nullptr || event->IsCancelled() || event == agenda->running;
  }
  void Cancel(const ns3::EventId& id) override {
    if (!IsExpired(id)) id.PeekEventImpl()->Cancel();
  }
  void Remove(const ns3::EventId& id) override { Cancel(id); }
  ns3::Time Now() const override { return ns3::TimeStep(agenda->now); }
  ns3::Time GetDelayLeft(const ns3::EventId& id) const override {
    return ns3::TimeStep(IsExpired(id) ? 0 : std::max<std::int64_t>(id.GetTs() - agenda->now, 0));
  }

  // Nothing in a rerun needs the rest.
  void Destroy() override {}
  bool IsFinished() const override { return false; }
  void Stop() override {}
  using Stopping =
      decltype(std::declval<ns3::SimulatorImpl&>().Stop(ns3::Time()));  // It differs by release.
  Stopping Stop(const ns3::Time&) override { return Stopping(); }
  void Run() override {}
  ns3::Time GetMaximumSimulationTime() const override { return ns3::Time::Max(); }
  void SetScheduler(ns3::ObjectFactory) override {}
  std::uint32_t GetSystemId() const override { return 0; }
  std::uint32_t GetContext() const override { return 0; }
  std::uint64_t GetEventCount() const override { return events_; }

 private:
  std::uint32_t events_ = 4;  // ns-3 keeps the lower ids for itself.
};

}  // namespace hopscope::sim
