// What the logs of all kinds of host have in common. A log has its events, then the sampled times,
// and then a hash of each block of the packets that the end sent.
#pragma once

#include <zlib.h>

#include <vector>

#include "nic/record/part.h"
#include "nic/record/time_samples.h"

namespace hopscope::record {

inline constexpr std::uint32_t kBlockPackets = 1024;
inline constexpr std::int64_t kArrivalSlack = 20;  // Arrivals are sampled so many times as loosely.

inline std::uint32_t hash_of(std::uint32_t before, const void* bytes, std::size_t size) {
  return static_cast<std::uint32_t>(crc32(before, static_cast<const Bytef*>(bytes), size));
}

// Every setup begins with these.
struct SetupHead {
  unsigned format = kFormat;
  std::int64_t within_ns = 5000;

  void code(Coder& coder, Number& number) {
    number.fields(coder, format, within_ns);
    if (format > kFormat) throw std::runtime_error("a newer hopscope made the record");
    if (within_ns < 4 || within_ns > 1'000'000'000) throw Damaged();
  }

  static SetupHead read(const std::string& setup) {
    Coder coder(setup);
    Number number;
    SetupHead head;
    head.code(coder, number);
    return head;
  }
};

// Writes one part. `Model` has an `Event`, and `void code(Coder&, Event&)`.
template <typename Model>
class Journal {
 public:
  Journal(std::int64_t start_ns, std::int64_t within_ns, Model first = {})
      : model(std::move(first)),
        start_ns_(start_ns),
        stop_ns_(start_ns),
        sent_(within_ns),
        arrived_(within_ns * kArrivalSlack) {}

  void add(typename Model::Event event, std::int64_t time_ns) {
    coder_.bit(goes_on_, true);
    model.code(coder_, event);
    ++events_;
    stop_ns_ = std::max(stop_ns_, time_ns);
  }

  // A packet leaves. `hash` then takes what is to be proved of it.
  void count_packet() {
    if (packets_++ % kBlockPackets == 0) hashes_.push_back(0);
  }
  void hash(const void* bytes, std::size_t size) {
    hashes_.back() = hash_of(hashes_.back(), bytes, size);
  }
  // For a packet whose event has no time.
  void sample_sent(std::int64_t time_ns, bool is_fine) {
    sent_.add(time_ns - start_ns_, is_fine);
    stop_ns_ = std::max(stop_ns_, time_ns);
  }
  void sample_arrival(std::int64_t time_ns) { arrived_.add(time_ns - start_ns_, false); }

  std::int64_t start_ns() const { return start_ns_; }
  bool is_full() const {
    return std::max(events_, packets_) >= 1U << 17 || coder_.bytes() >= 1U << 16;
  }

  Part finish(PartHead head, const std::string& setup) {
    coder_.bit(goes_on_, false);
    sent_.code(coder_);
    if (head.kind == Kind::kLinuxTcp) arrived_.code(coder_);
    for (const std::uint32_t hash : hashes_) coder_.raw(hash, 32);
    head.start_ns = start_ns_;
    head.stop_ns = stop_ns_;
    head.packets = packets_;
    return {head, setup, coder_.finish()};
  }

  Model model;

 private:
  Coder coder_;
  Chance goes_on_ = kUsual;
  const std::int64_t start_ns_;
  std::int64_t stop_ns_;
  TimeSamples sent_, arrived_;
  std::vector<std::uint32_t> hashes_;
  std::uint32_t events_ = 0, packets_ = 0;
};

// All that an end's parts have beside their events.
struct Proofs {
  struct Block {
    std::uint32_t packets, hash;
  };

  std::vector<Block> blocks;
  std::vector<std::int64_t> sent_ns, arrived_ns;  // of the packets whose times were sampled
};

// Gives a part's events, and appends the rest to `proofs`.
template <typename Model>
std::vector<typename Model::Event> read_log(const Part& part, std::int64_t within_ns,
                                            Proofs& proofs, Model model = {}) {
  constexpr std::size_t kMostEvents = 1U << 20;
  Coder coder(part.log);
  std::vector<typename Model::Event> events;
  for (Chance goes_on = kUsual; coder.bit(goes_on, false);) {
    if (events.size() == kMostEvents) throw Damaged();
    model.code(coder, events.emplace_back());
  }
  TimeSamples sent(within_ns), arrived(within_ns * kArrivalSlack);
  sent.code(coder);
  if (part.head.kind == Kind::kLinuxTcp) arrived.code(coder);
  sent.infer(part.head.start_ns, proofs.sent_ns);
  arrived.infer(part.head.start_ns, proofs.arrived_ns);
  for (std::uint32_t left = part.head.packets; left > 0; left -= proofs.blocks.back().packets) {
    proofs.blocks.push_back(
        {std::min(left, kBlockPackets), static_cast<std::uint32_t>(coder.raw(0, 32))});
  }
  return events;
}

}  // namespace hopscope::record
