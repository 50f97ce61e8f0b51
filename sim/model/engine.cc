#include "sim/model/engine.h"

#include <ns3/rng-seed-manager.h>

#include <algorithm>

namespace hopscope::sim {

void Engine::install(std::uint64_t seed) {
  ns3::Time::SetResolution(ns3::Time::PS);
  ns3::RngSeedManager::SetRun(seed);
  const auto engine = ns3::CreateObject<Engine>();
  ns3::Simulator::SetImplementation(engine);
  installed_ = ns3::PeekPointer(engine);
}

void Engine::fire_until(Picoseconds until) {
  stopped_ = false;
  for (TimingWheel::Entry entry; !stopped_ && wheel_.pop(until, entry); ++fired_) {
    now_ = entry.time;
    entry.event->fire(entry.time);
  }
}

bool Engine::run(Picoseconds until) {
  fire_until(until);
  if (!stopped_) now_ = until;
  return !stopped_;
}

void Engine::Run() { fire_until(kNever); }

Engine::Stopping Engine::Stop(const ns3::Time& delay) {
  return static_cast<Stopping>(ns3::Simulator::Schedule(delay, [this] { stopped_ = true; }));
}

void Engine::Destroy() {
  for (; !at_destruction_.empty(); at_destruction_.pop_front()) {
    at_destruction_.front().PeekEventImpl()->Invoke();
  }
}

ns3::EventId Engine::admit(std::uint32_t context, const ns3::Time& delay, ns3::EventImpl* event) {
  const Picoseconds at = now_ + delay.GetTimeStep();
  Guest& guest = guests_[next_uid_];
  guest.id = {{event, false}, static_cast<std::uint64_t>(at), context, next_uid_++};
  schedule(guest, at);
  return guest.id;
}

void Engine::Guest::fire(Picoseconds) {
  Engine& engine = get();
  const auto guest = engine.guests_.extract(id.GetUid());
  engine.context_ = id.GetContext();
  id.PeekEventImpl()->Invoke();
  engine.context_ = ns3::Simulator::NO_CONTEXT;
}

ns3::EventId Engine::Schedule(const ns3::Time& delay, ns3::EventImpl* event) {
  return admit(context_, delay, event);
}

void Engine::ScheduleWithContext(std::uint32_t context, const ns3::Time& delay,
                                 ns3::EventImpl* event) {
  admit(context, delay, event);
}

ns3::EventId Engine::ScheduleDestroy(ns3::EventImpl* event) {
  return at_destruction_.emplace_back(ns3::Ptr<ns3::EventImpl>(event, false), now_,
                                      ns3::Simulator::NO_CONTEXT, ns3::EventId::UID::DESTROY);
}

void Engine::Cancel(const ns3::EventId& id) {
  if (!IsExpired(id)) id.PeekEventImpl()->Cancel();
}

bool Engine::IsExpired(const ns3::EventId& id) const {
  const bool pending = guests_.count(id.GetUid()) != 0 ||
                       std::count(at_destruction_.begin(), at_destruction_.end(), id) != 0;
  return !pending || id.PeekEventImpl()->IsCancelled();
}

ns3::Time Engine::GetDelayLeft(const ns3::EventId& id) const {
  return ns3::Time(IsExpired(id) ? 0 : static_cast<Picoseconds>(id.GetTs()) - now_);
}

}  // namespace hopscope::sim
