// The protocol's core on virtual time, with oscillators and timestamps at their very worst.
#include "clock/protocol/sundial.h"

#include <gtest/gtest.h>

#include <random>

#include "clock/plan/planner.h"
#include "sim/model/oscillator.h"

namespace hopscope::clock {
namespace {

using nic::kMicrosecond;
using nic::kNanosecond;
using Role = Duty::Role;

constexpr Picoseconds kWire = kMicrosecond, kInterval = 90 * kMicrosecond, kHop = 5 * kNanosecond;
constexpr Source kParent{0, kWire, kHop}, kBackup{1, kWire, kHop};

struct Node {
  Node(std::uint32_t id, double ppm, Duty duty) : ppm(ppm), core(id, {}, {0, 0}, 0, 0) {
    core.configure(duty, 0);
  }
  Picoseconds counter(Picoseconds now) const {
    return step + now + static_cast<Picoseconds>(static_cast<double>(now) * ppm / 1e6);
  }
  Picoseconds time(Picoseconds now) const { return core.time(counter(now)); }
  Event tick(Picoseconds now) { return core.on_timer(counter(now)); }

  // A message that leaves `from` now, with both timestamps off by `noise` to the same effect.
  Event hear(const Node& from, Source by, Picoseconds now, Picoseconds noise = 0) {
    std::uint8_t bytes[Message::kBytes];
    from.core.message(from.counter(now) + noise, from.counter(now)).write(bytes);
    const Picoseconds count = counter(now + kWire);
    return core.receive(by.port, Message::read(bytes), count - noise, count);
  }

  double ppm;
  Picoseconds step = 0;
  Sundial core;
};

Duty duty(Role role, std::optional<Source> parent = {}, std::optional<Source> backup = {}) {
  return {0, role, parent, backup};
}

// The root's messages are a little late, as its oscillator may be slow.
Picoseconds round_at(int round) { return round * (kInterval + 20 * kNanosecond); }

TEST(Sundial, TheBoundHoldsAndIsNearlyReachedDownAChain) {
  Node root(0, -100, duty(Role::kRoot));
  std::vector<Node> chain;
  for (std::uint32_t id = 1; id <= 5; ++id)
    chain.emplace_back(id, 100, duty(Role::kMember, kParent));
  for (int round = 1; round < 50; ++round) {
    ASSERT_EQ(root.tick(round_at(round)), Event::kSend);
    for (std::size_t n = 0; n < chain.size(); ++n) {
      const Picoseconds now = round_at(round) + static_cast<Picoseconds>(n) * kWire;
      const Picoseconds offset = chain[n].time(now + kWire) - root.time(now + kWire);
      const Picoseconds epsilon = *chain[n].core.epsilon(chain[n].counter(now + kWire));
      ASSERT_LE(offset, epsilon);
      if (round > 1) {
        EXPECT_NEAR(epsilon, (n + 1) * kHop + 18 * kNanosecond, 50);
        EXPECT_GT(offset, epsilon * 0.88);
      }
      ASSERT_EQ(chain[n].hear(n == 0 ? root : chain[n - 1], kParent, now, 2 * kNanosecond),
                Event::kSynced);
    }
  }
}

TEST(Sundial, ANodeBelowOneThatTurnedEarlyCountsTheLongerWay) {
  Node root(0, 0, duty(Role::kRoot)), detour(1, 0, duty(Role::kMember, kParent));
  Node middle(2, 0, duty(Role::kMember, kParent, kBackup)),
      leaf(3, 0, duty(Role::kMember, kParent));
  const Picoseconds now = round_at(3);
  EXPECT_EQ(middle.hear(root, kBackup, 0), Event::kNone);
  ASSERT_EQ(middle.tick(now), Event::kTimedOut);
  detour.hear(root, kParent, now);
  EXPECT_EQ(middle.hear(root, kParent, now), Event::kNone);
  middle.hear(detour, kBackup, now + kWire);
  leaf.hear(middle, kParent, now + 2 * kWire);
  EXPECT_NEAR(*leaf.core.epsilon(now + 3 * kWire), 3 * kHop, 20);
}

TEST(Sundial, AMessageIsNeverPassedOnTwice) {
  Node root(0, 0, duty(Role::kRoot));
  Node a(1, 0, duty(Role::kBackupRoot, kParent, kBackup)), b(2, 0, duty(Role::kMember, kParent));
  ASSERT_EQ(a.hear(root, kParent, 0), Event::kSynced);
  ASSERT_EQ(a.tick(round_at(3)), Event::kTimedOut);
  ASSERT_EQ(b.hear(a, kParent, round_at(3)), Event::kSynced);
  EXPECT_EQ(a.hear(b, kBackup, round_at(3) + kWire), Event::kNone);
}

TEST(Sundial, TheBackupRootElectsItselfOnlyAfterBothTimeouts) {
  Node root(0, 0, duty(Role::kRoot)), other(2, 0, duty(Role::kMember, kParent));
  Node spare(1, 0, duty(Role::kBackupRoot, kParent, kBackup));
  EXPECT_EQ(spare.tick(185 * kMicrosecond - 1), Event::kNone);
  EXPECT_EQ(spare.tick(185 * kMicrosecond), Event::kTimedOut);
  Node heard = spare;
  other.hear(root, kParent, 268 * kMicrosecond);
  EXPECT_EQ(heard.hear(other, kBackup, 269 * kMicrosecond), Event::kSynced);
  EXPECT_EQ(heard.tick(365 * kMicrosecond), Event::kNone);

  EXPECT_EQ(spare.tick(365 * kMicrosecond - 1), Event::kNone);
  EXPECT_EQ(spare.tick(365 * kMicrosecond), Event::kElected);
  EXPECT_EQ(spare.core.epsilon(400 * kMicrosecond), 0);
  EXPECT_NEAR(spare.core.jumps(), 73 * kNanosecond, 50);
  EXPECT_EQ(other.hear(spare, kParent, 365 * kMicrosecond), Event::kSynced);
  EXPECT_EQ(other.core.timeline(), (Timeline{1, 1}));
  root.tick(round_at(5));
  EXPECT_EQ(other.hear(root, kParent, round_at(5)), Event::kNone);
}

TEST(Sundial, ASecondOpinionSaysWhoseClockIsBroken) {
  for (const bool node_is_broken : {true, false}) {
    Node root(0, 0, duty(Role::kRoot)), parent(1, 0, duty(Role::kMember, kParent));
    Node backup(2, 0, duty(Role::kMember, kParent)),
        node(3, 0, duty(Role::kMember, kParent, kBackup));
    parent.hear(root, kParent, 0);
    backup.hear(root, kParent, 0);
    (node_is_broken ? node : parent).step = 100 * kNanosecond;
    EXPECT_EQ(node.hear(parent, kParent, kWire), Event::kInvalid);
    EXPECT_FALSE(node.core.epsilon(2 * kWire));
    EXPECT_EQ(node.hear(backup, kBackup, 2 * kWire),
              node_is_broken ? Event::kEvicted : Event::kSynced);
    node.core.configure(duty(Role::kMember, kBackup), 3 * kWire);
    EXPECT_EQ(node.core.epsilon(3 * kWire).has_value(), !node_is_broken);
  }
}

TEST(Sundial, AClockThatIsOnlyALittleTooFastIsFoundInTheEnd) {
  Node root(0, 0, duty(Role::kRoot)), node(1, 210, duty(Role::kMember, kParent));
  int round = 1;
  for (; round < 100; ++round) {
    root.tick(round_at(round));
    if (node.hear(root, kParent, round_at(round)) == Event::kInvalid) break;
  }
  EXPECT_GT(round, 3);
  EXPECT_LT(round, 15);
}

TEST(Oscillator, StaysWithinItsToleranceAndIsNeverWokenLate) {
  for (unsigned n = 0; n < 50; ++n) {
    std::seed_seq seed{n};
    sim::Oscillator crystal(seed, 100'000, nic::kSecond, 0);
    for (Picoseconds now = 0, span = 1 + n; now < 20 * nic::kSecond; span = span * 3 / 2 + 1) {
      const Picoseconds target = crystal.read(now) + span, began = now;
      while (crystal.read(now) < target) now = crystal.not_after(target, now);
      ASSERT_LE(crystal.read(now), target + 2);
      ASSERT_LE(std::abs(now - began - span), span / 9'999 + 3);
    }
  }
}

// tests/clocks/ holds plans to the checker. This gives the sanitizers odd graphs.
TEST(ClockPlan, EachReachedNodeLiesOneBelowItsParent) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const auto pick = [&](Id count) { return static_cast<Id>(random() % count); };
    const Id hosts = 2, nodes = 4 + pick(20);
    Pairs links, nodes_in, links_in;
    for (Id left = 1 + pick(3 * nodes); left > 0; --left) {
      const Id a = pick(nodes), b = hosts + pick(nodes - hosts);
      links.emplace_back(a == b ? kNone : a, b);
    }
    for (int member = 0; member < trial % 6; ++member) {
      nodes_in.emplace_back(pick(nodes), pick(2));
      links_in.emplace_back(pick(static_cast<Id>(links.size())), pick(2));
    }
    const Wishes wishes{hosts + pick(2), static_cast<Wishes::Hold>(trial % 3)};
    const Plan plan = make_plan(Graph(nodes, hosts, links, 2, nodes_in, links_in), wishes);
    for (Id node = 0; node < nodes; ++node) {
      const Id parent = plan.parent[node].node;
      ASSERT_EQ(plan.depth[node], parent != kNone     ? plan.depth[parent] + 1
                                  : node == plan.root ? 0
                                                      : kNone);
      ASSERT_GE(plan.backup_depth[node], plan.depth[node]);
    }
  }
}

}  // namespace
}  // namespace hopscope::clock
