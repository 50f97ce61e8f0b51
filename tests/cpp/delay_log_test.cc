#include "nic/core/delay_log.h"

#include <gtest/gtest.h>

namespace hopscope::nic {
namespace {

constexpr double kLine = 8e12;  // a byte takes a picosecond

struct DelayLogTest : testing::Test {
  DelayLogTest() {
    log.begin(0, 0);
    send(0);
  }
  void send(Picoseconds now, Picoseconds paused = 0, bool is_resend = false) {
    log.on_send({now, paused, 100, kLine, limit, allowed, is_resend});
  }
  std::array<Picoseconds, 5> times(Picoseconds now = 0, bool stuck = false) const {
    const Delays sum = log.until(now, 0, false, stuck);
    return {sum.paused, sum.limited, sum.held, sum.port, sum.recovery};
  }

  double limit = kLine, allowed = kLine;
  DelayLog log;
};

using Times = std::array<Picoseconds, 5>;

TEST_F(DelayLogTest, ChargesNothingAtLineRate) {
  send(100);
  EXPECT_EQ(times(), Times{});
}

TEST_F(DelayLogTest, SplitsAGapAmongAllItsCauses) {
  limit = kLine / 2;
  allowed = kLine / 5;
  send(100 + 7 + 100 + 300 + 11, 7);
  EXPECT_EQ(times(), (Times{7, 100, 300, 11, 0}));
}

TEST_F(DelayLogTest, PutsAShutWindowDownToWhatShutIt) {
  log.on_window(false, false, 10);
  log.on_window(true, false, 500);
  send(500);
  log.on_window(false, false, 510);
  log.on_window(true, true, 800);
  send(800);
  EXPECT_EQ(times(), (Times{0, 0, 400, 0, 200}));
}

TEST_F(DelayLogTest, CountsAResendWholeAndTheWaitOfAFlowThatIsStuck) {
  send(1000, 0, true);
  EXPECT_EQ(times(1500, true), (Times{0, 0, 0, 0, 1500}));
}

}  // namespace
}  // namespace hopscope::nic
