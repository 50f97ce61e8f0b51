#include <gtest/gtest.h>
#include <ns3/map-scheduler.h>

#include <random>

#include "sim/model/events.h"
#include "sim/model/shared_buffer.h"
#include "sim/model/wheel_scheduler.h"

namespace hopscope::sim {
namespace {

TEST(WheelScheduler, GivesTheOrderOfNs3sOwn) {
  std::mt19937_64 random(1);
  const auto wheel = ns3::CreateObject<WheelScheduler>();
  const auto map = ns3::CreateObject<ns3::MapScheduler>();
  std::vector<ns3::Scheduler::Event> pending;
  std::uint64_t now = 0;
  for (std::uint32_t uid = 0; uid < 200'000; ++uid) {
    const bool filling = uid / 1000 % 2 == 0;
    if (map->IsEmpty() || random() % 10 < (filling ? 6U : 3U)) {
      const std::uint64_t delay = random() % 3 == 0 ? 0 : random() >> (20 + random() % 44);
      pending.push_back({nullptr, {now + delay, uid, 0}});
      wheel->Insert(pending.back());
      map->Insert(pending.back());
    } else if (random() % 10 == 0) {
      const auto chosen = pending.end() - 1 - random() % std::min<std::size_t>(pending.size(), 4);
      wheel->Remove(*chosen);
      map->Remove(*chosen);
      pending.erase(chosen);
    } else {
      const auto expected = map->RemoveNext();
      ASSERT_EQ(wheel->PeekNext().key.m_uid, expected.key.m_uid);
      ASSERT_EQ(wheel->RemoveNext().key.m_uid, expected.key.m_uid);
      pending.erase(std::find(pending.begin(), pending.end(), expected));
      now = expected.key.m_ts;
    }
    ASSERT_EQ(wheel->IsEmpty(), map->IsEmpty());
  }
}

TEST(Events, TimeIsInPicosecondsAndAnAlarmRingsOnceAtItsEarliestSetting) {
  prepare_simulator(1);
  EXPECT_EQ(ns3::MilliSeconds(1).GetTimeStep(), nic::kMillisecond);
  std::vector<Picoseconds> rings;
  Alarm alarm([&](Picoseconds now) { rings.push_back(now); });
  for (const Picoseconds at : {30, 10, 20}) alarm.ring_by(at, 0);
  ns3::Simulator::Run();
  ns3::Simulator::Destroy();
  EXPECT_EQ(rings, std::vector<Picoseconds>{10});
}

using Admission = SharedBuffer::Admission;

SharedBuffer three_ports(bool lossless) {
  SharedBuffer buffer;
  buffer.config = {120'000, lossless};
  for (int port = 0; port < 3; ++port) buffer.add_port(10'000);
  return buffer;
}

int fill(SharedBuffer& buffer, std::size_t out, Admission expected = Admission::kRefused) {
  int admitted = 0;
  Admission last;
  while ((last = buffer.admit(0, out, 1000)) == Admission::kAdmitted) ++admitted;
  EXPECT_EQ(last, expected);
  return admitted;
}

TEST(SharedBuffer, ALossyQueueMayTakeAsMuchAsItLeavesFree) {
  SharedBuffer buffer = three_ports(false);
  EXPECT_EQ(fill(buffer, 1), 60);
  EXPECT_EQ(fill(buffer, 2), 30);
}

TEST(SharedBuffer, ALosslessPortPausesFillsItsHeadroomAndResumesOnceBelowItsLimit) {
  SharedBuffer buffer = three_ports(true);
  EXPECT_EQ(fill(buffer, 1, Admission::kAdmittedAndPause), 10);  // an eighth of the 80 KB left
  EXPECT_EQ(fill(buffer, 1), 9);
  int released = 1;
  while (!buffer.release(0, 1, 1000)) ++released;
  EXPECT_EQ(released, 13);
  EXPECT_EQ(buffer.queue_bytes(1), 7000U);
  EXPECT_FALSE(buffer.release(0, 1, 1000));
}

}  // namespace
}  // namespace hopscope::sim
