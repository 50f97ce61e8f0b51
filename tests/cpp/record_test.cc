// Records of connections: their times, and what comes back from whole and from damaged ones.
#include "nic/record/linux/rebuild.h"
#include "nic/record/linux/recorder.h"
#include "nic/record/roce/recorder.h"
#include "nic/record/roce/rerun.h"
#include "tests/cpp/joined_transports.h"

namespace hopscope::record {
namespace {

constexpr std::int64_t kWithinNs = 5000;

std::string written(Trace& trace) {
  std::string stream;
  trace.append_to(stream, 0);
  return stream;
}

TEST(TimeSamples, TheTimeBetweenAnyTwoDataPacketsIsWithinTheThreshold) {
  std::mt19937_64 random(1);
  for (const std::int64_t within_ns : {10, 333, 5000, 1'000'000'000}) {
    TimeSamples samples(within_ns), read(within_ns);
    std::vector<std::int64_t> times{0}, inferred;
    for (int burst = 0; burst < 300; ++burst) {
      const std::uint64_t gap_ns = 1 + (random() >> (36 + random() % 28));
      for (int n = random() % 200; n >= 0; --n)
        times.push_back(times.back() + gap_ns + random() % 8);
    }
    for (const std::int64_t time_ns : times) samples.add(time_ns, true);
    Coder writer;
    samples.code(writer);
    const std::string log = writer.finish();
    Coder reader(log);
    read.code(reader);
    read.infer(0, inferred);
    ASSERT_EQ(inferred.size(), times.size());
    for (std::size_t n = 0; n < times.size(); ++n) {
      ASSERT_LE(std::abs(inferred[n] - times[n]), within_ns / 2) << within_ns;
    }
    EXPECT_LT(log.size(), times.size());
  }
}

// WRITEs, READs and SENDs both ways, on a wire that loses, copies, delays and marks packets.
Ends recorded_roce(unsigned seed, nic::Recovery::Kind recovery, std::size_t& packets) {
  std::mt19937 random(seed);
  nic::Pair pair({"dcqcn"}, 1000, {recovery});
  Ends ends;
  std::optional<RoceRecorder> recorders[2];
  for (const int side : {0, 1}) {
    nic::Transport& transport = pair.ends[side].transport;
    RoceSetup setup{{kFormat, kWithinNs},        1,  transport.config(),
                    {"dcqcn", {{}, nic::kRate}}, {}, {}};
    const auto setups = std::make_shared<RoceRecorder::Setups>();
    (*setups)[nullptr] = setup.written();
    transport.observe(&recorders[side].emplace(RoceRecorder::Config{
        setups, kWithinNs, 1, true, transport.config().addresses,
        [](Picoseconds now) { return now / nic::kNanosecond; },
        [&ends, side](Part& part) { return ends[side].push_back(part), true; }}));
  }
  pair.delays = [&](const nic::Packet&) {
    ++packets;
    const unsigned draw = random() % 40;
    return std::vector<Picoseconds>(draw == 0   ? 0
                                    : draw == 1 ? 2
                                                : 1,
                                    nic::kRtt * (draw == 2 ? 4 : 1) / 2);
  };
  pair.marks = [&](const nic::Packet&) { return random() % 20 == 0; };
  pair.b.ready = [&] { return random() % 4 != 0; };
  const nic::Bytes payload(20'000);
  const nic::QueuePair qps[] = {pair.connect(0xfffff0), pair.far_qp};
  for (std::uint64_t id = 0; id < 12; ++id) {
    const int side = random() % 2;
    nic::Transport& transport = pair.ends[side].transport;
    const std::uint64_t bytes = 1 + random() % 20'000;
    if (id % 3 == 0) transport.write(qps[side], {id, bytes, 0, nic::kKey}, pair.now);
    if (id % 3 == 1) transport.send(qps[side], {id, bytes, 0, 0, payload.data()}, pair.now);
    if (id % 3 == 2) transport.read(qps[side], {id, bytes, 0, nic::kKey}, pair.now);
    if (id % 4 != 3) continue;
    pair.run();
    for (auto& recorder : recorders) recorder->flush();
  }
  return ends;
}

TEST(Records, EveryVerbComesBackWithEachRecovery) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::size_t packets = 0;
    Traces traces;
    const auto recovery = static_cast<nic::Recovery::Kind>(seed % 3);
    rerun_roce(recorded_roce(seed, recovery, packets), traces, {});
    for (Trace& trace : traces) EXPECT_TRUE(trace.has_sent_all() && !trace.has_stopped()) << seed;
    EXPECT_EQ(traces[0].sent() + traces[1].sent(), packets) << seed;
  }
}

// Any bytes may stand in the headers of a real packet.
Ends recorded_linux(unsigned seed, std::string& headers) {
  std::mt19937 random(seed);
  Ends ends;
  LinuxRecorder recorder(kWithinNs, [&ends](Part& part) { ends[0].push_back(part); });
  Captured packet{};
  for (int n = 0; n < 1500; ++n) {
    for (unsigned changes = random() % 6; changes > 0; --changes) {
      packet.headers[random() % sizeof packet.headers] = random();
    }
    Captured own = packet;
    const unsigned ip_bytes = 20 + 4 * (random() % 30 == 0) * (random() % 11);
    std::uint8_t* tcp = own.headers + ip_bytes;
    own.headers[0] = 0x40 | ip_bytes / 4;
    nic::store32(own.headers + 12, 0x7f000001);
    nic::store32(own.headers + 16, 0x7f000001);
    nic::store32(tcp, 0x12341234);
    tcp[12] = std::max(tcp[12], std::uint8_t{0x50});
    own.ip_bytes = ip_bytes + 4 * (tcp[12] >> 4) + random() % 3 * 700;
    nic::store16(own.headers + 2, own.ip_bytes);
    own.time_ns = packet.time_ns += random() % 20'000;
    own.is_arrival = random() % 2;
    own.has_state = !own.is_arrival && random() % 9 != 0;
    own.state.window_segments = random() % 50;
    own.state.pacing_bytes_per_second = ~0ULL >> random() % 64;
    recorder.take(own, sizeof own.headers);
    headers += TcpHeaders(own.headers, sizeof own.headers).view();
  }
  recorder.flush(INT64_MAX);
  return ends;
}

TEST(Records, AnyHeadersOfLinuxAreRebuilt) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::string headers;
    Traces traces;
    rebuild_linux(recorded_linux(seed, headers), traces);
    const std::string stream = written(traces[0]);
    ASSERT_GT(stream.size(), headers.size());
    EXPECT_TRUE(stream.substr(stream.size() - headers.size()) == headers) << seed;
  }
}

TEST(Records, ADamagedOneIsRefusedOrStopsAndDoesNoHarm) {
  std::mt19937 random(1);
  std::size_t packets = 0;
  std::string headers;
  const Ends kinds[] = {recorded_roce(1, nic::kGoBackN, packets),
                        recorded_roce(2, nic::kSack, packets), recorded_linux(1, headers)};
  int noticed = 0;
  for (int trial = 0; trial < 600; ++trial) {
    Ends ends = kinds[trial % 3];
    Part& part = ends[0][random() % ends[0].size()];
    std::string& bytes = trial % 4 == 0 ? part.setup : part.log;
    bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 8);
    try {
      Traces traces;
      ends[1].empty() ? rebuild_linux(ends, traces) : rerun_roce(ends, traces, {});
      for (const int end : {0, 1}) traces[end].settle_arrivals(traces[1 - end], kWithinNs);
      Trace::keep_causes_first(traces[0], traces[1]);
      written(traces[0]);
      noticed += traces[0].has_stopped();
    } catch (const std::exception&) {
      ++noticed;
    }
  }
  EXPECT_GT(noticed, 300);
}

}  // namespace
}  // namespace hopscope::record
