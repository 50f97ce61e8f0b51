#include "sim/model/events.h"

#include <ns3/object-factory.h>
#include <ns3/rng-seed-manager.h>

#include "sim/model/wheel_scheduler.h"

namespace hopscope::sim {

void prepare_simulator(std::uint64_t seed) {
  ns3::Time::SetResolution(ns3::Time::PS);
  ns3::ObjectFactory scheduler;
  scheduler.SetTypeId(WheelScheduler::GetTypeId());
  ns3::Simulator::SetScheduler(scheduler);
  ns3::RngSeedManager::SetRun(seed);
}

}  // namespace hopscope::sim
