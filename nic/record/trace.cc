#include "nic/record/trace.h"

namespace hopscope::record {
namespace {

constexpr std::size_t kHalfOfIds = 1U << 15;

// Ahead of an end's rows and their headers.
struct TraceHead {
  std::uint32_t end;
  Trace::Ending ending;
  std::uint64_t rows, header_bytes;
};

}  // namespace

void Trace::add_sent(Row row, std::string_view headers, Identity identity,
                     std::string_view proved) {
  if (has_sent_all() || has_stopped()) return;
  if ((row.traits & Row::kIsTimed) == 0) {
    if (sampled_ == proofs.sent_ns.size()) return stop(Ending::kDiffers);
    row.time_ns = proofs.sent_ns[sampled_++];
  }
  row.header_bytes = static_cast<std::uint16_t>(headers.size());
  headers_ += headers;
  rows_.push_back(row);
  add_piece(identity);
  ++sent_;
  hash_ = hash_of(hash_, proved.data(), proved.size());
  if (++in_block_ < proofs.blocks[block_].packets) return;
  if (hash_ != proofs.blocks[block_].hash) return stop(Ending::kDiffers);
  ++block_;
  in_block_ = hash_ = 0;
  proved_rows_ = rows_.size();
}

void Trace::add_piece(Identity identity) {
  Row* last = rows_.empty() ? nullptr : &rows_.back();
  if (last == nullptr || has_stopped()) return;
  if ((last->traits & Row::kIsArrival) != 0) return heard_.push_back({rows_.size() - 1, identity});
  pieces_of_[identity.key()].push_back(pieces_.size());
  pieces_.push_back({rows_.size() - 1});
}

void Trace::add_arrival(Row row, std::string_view headers, Identity identity) {
  if (has_stopped()) return;
  row.traits |= Row::kIsArrival;
  row.header_bytes = static_cast<std::uint16_t>(headers.size());
  headers_ += headers;
  rows_.push_back(row);
  add_piece(identity);
}

// Packets mostly keep their order, so it is the next such packet, or else the latest before.
std::optional<std::size_t> Trace::choose(Identity identity) const {
  const auto found = pieces_of_.find(identity.key());
  if (found == pieces_of_.end()) return std::nullopt;
  const std::vector<std::size_t>& alike = found->second;
  const auto is_open = [this](std::size_t piece) { return !pieces_[piece].is_delivered; };
  const auto from = std::lower_bound(alike.begin(), alike.end(), next_piece_);
  const auto later = std::find_if(from, alike.end(), is_open);
  const auto earlier = std::find_if(std::make_reverse_iterator(from), alike.rend(), is_open);
  const bool wraps = identity.tag == 0;
  const bool has_earlier =
      earlier != alike.rend() && (!wraps || next_piece_ - *earlier < kHalfOfIds);
  if (later != alike.end() && (!has_earlier || *later - next_piece_ < kHalfOfIds)) return *later;
  return has_earlier ? std::optional(*earlier) : std::nullopt;
}

std::optional<std::size_t> Trace::deliver(Identity identity, bool may_repeat) {
  const std::optional<std::size_t> piece = choose(identity);
  if (piece) {
    pieces_[*piece].is_delivered = true;
    next_piece_ = *piece + 1;
    return piece;
  }
  const auto found = pieces_of_.find(identity.key());
  return may_repeat && found != pieces_of_.end() ? std::optional(found->second.back()) : piece;
}

// After a silence, order alone cannot tell a packet from the copies that timeouts sent.
std::size_t Trace::latest_copy(std::size_t piece, Identity identity,
                               std::int64_t sent_by_ns) const {
  const std::vector<std::size_t>& alike = pieces_of_.at(identity.key());
  for (auto copy = std::upper_bound(alike.begin(), alike.end(), piece); copy != alike.end();
       ++copy) {
    if (identity.tag == 0 || row_of(*copy).time_ns > sent_by_ns) break;
    if (!pieces_[*copy].is_delivered) piece = *copy;
  }
  return piece;
}

void Trace::settle_arrivals(Trace& peer, std::int64_t within_ns) {
  for (Piece& piece : peer.pieces_) piece.is_delivered = false;
  peer.next_piece_ = 0;
  // Of the last arrival that has a time, and the least; with the difference of the two clocks.
  std::optional<std::int64_t> delay_ns, least_ns;
  for (auto& [place, identity, piece] : heard_) {
    Row& row = rows_[place];
    const Row* next = place + 1 < rows_.size() ? &rows_[place + 1] : nullptr;
    const bool is_answered =
        next != nullptr && (next->traits & (Row::kIsArrival | Row::kByTimer)) == 0;
    const bool is_timed = (row.traits & Row::kIsTimed) != 0;
    if (!is_timed && is_answered) row.time_ns = next->time_ns;
    piece = peer.choose(identity);
    if (peer.pieces_of_.count(identity.key()) != 0) row.traits |= Row::kHasArrived;
    if (!piece) {
      if (!is_timed && !is_answered && place > 0) row.time_ns = rows_[place - 1].time_ns;
      continue;
    }
    if (is_timed || is_answered) {
      const std::int64_t usual_ns = delay_ns.value_or(0), slack_ns = 4 * within_ns;
      if (row.time_ns - peer.row_of(*piece).time_ns > 2 * std::abs(usual_ns) + slack_ns) {
        piece = peer.latest_copy(*piece, identity, row.time_ns - least_ns.value_or(0) + slack_ns);
      }
      delay_ns = row.time_ns - peer.row_of(*piece).time_ns;
      least_ns = std::min(least_ns.value_or(*delay_ns), *delay_ns);
    } else {
      row.time_ns = peer.row_of(*piece).time_ns + delay_ns.value_or(0);
    }
    peer.pieces_[*piece].is_delivered = true;
    peer.next_piece_ = *piece + 1;
    peer.rows_[peer.pieces_[*piece].row].traits |=
        Row::kHasArrived | (row.traits & (Row::kMarked | Row::kTrimmed));
  }
  for (const Piece& piece : peer.pieces_) {
    if (!piece.is_delivered) peer.rows_[piece.row].traits &= ~Row::kHasArrived;
  }
  for (std::size_t place = rows_.size(); place-- > 1;) {
    Row& row = rows_[place - 1];
    if ((row.traits & Row::kIsArrival) != 0)
      row.time_ns = std::min(row.time_ns, rows_[place].time_ns);
  }
  mark_unsure(peer, least_ns.value_or(0) - 4 * within_ns);
}

// A packet whose time is exact must stay, so the sampled ones that had arrived before it give way.
void Trace::hasten_causes(Trace& peer) const {
  std::size_t next_row = rows_.size();
  std::int64_t by_ns = INT64_MAX;
  for (auto heard = heard_.rbegin(); heard != heard_.rend(); ++heard) {
    for (; next_row > heard->row; --next_row) {
      const Row& row = rows_[next_row - 1];
      if ((row.traits & (Row::kIsArrival | Row::kIsTimed)) == Row::kIsTimed) by_ns = row.time_ns;
    }
    if (!heard->piece) continue;
    Row& cause = peer.rows_[peer.pieces_[*heard->piece].row];
    if ((cause.traits & (Row::kIsTimed | Row::kIsUnsure)) == 0)
      cause.time_ns = std::min(cause.time_ns, by_ns - 1);
  }
}

void Trace::keep_causes_first(Trace& first, Trace& second) {
  first.hasten_causes(second);
  second.hasten_causes(first);
  struct Cursor {
    Trace& trace;
    std::size_t row = 0, heard = 0;
    std::int64_t least_ns = INT64_MIN;
  } cursors[] = {{first}, {second}};
  const auto advance = [](Cursor& own, const Cursor& peer) {
    const std::size_t before = own.row;
    const std::vector<Heard>& heard = own.trace.heard_;
    for (; own.row < own.trace.rows_.size(); ++own.row) {
      for (; own.heard < heard.size() && heard[own.heard].row == own.row; ++own.heard) {
        if (!heard[own.heard].piece) continue;
        const std::size_t place = peer.trace.pieces_[*heard[own.heard].piece].row;
        const Row& cause = peer.trace.rows_[place];
        if ((cause.traits & Row::kIsUnsure) != 0) continue;
        if (place >= peer.row) return own.row != before;
        own.least_ns = std::max(own.least_ns, cause.time_ns + 1);
      }
      Row& row = own.trace.rows_[own.row];
      row.time_ns = std::max(row.time_ns, own.least_ns);
    }
    return own.row != before;
  };
  while (advance(cursors[0], cursors[1]) || advance(cursors[1], cursors[0])) {
  }
}

// Without an IP id, copies of a packet are alike. Each arrival was matched with the first that
// fits. Going backward finds the last that would, by the packets' order and times.
void Trace::mark_unsure(Trace& peer, std::int64_t least_delay_ns) const {
  std::size_t next_piece = peer.pieces_.size(), next_row = rows_.size();
  std::int64_t by_ns = INT64_MAX / 2;
  for (auto heard = heard_.rbegin(); heard != heard_.rend(); ++heard) {
    for (; next_row > heard->row; --next_row) {
      const Row& row = rows_[next_row - 1];
      if ((row.traits & (Row::kIsArrival | Row::kIsTimed)) != Row::kIsArrival) by_ns = row.time_ns;
    }
    if (!heard->piece || heard->identity.tag == 0) continue;
    const std::vector<std::size_t>& alike = peer.pieces_of_.at(heard->identity.key());
    const auto first = std::lower_bound(alike.begin(), alike.end(), *heard->piece);
    const auto stop = std::partition_point(first + 1, alike.end(), [&](std::size_t piece) {
      return piece < next_piece && peer.row_of(piece).time_ns + least_delay_ns <= by_ns;
    });
    for (auto copy = first; stop - first > 1 && copy != stop; ++copy) {
      peer.rows_[peer.pieces_[*copy].row].traits |= Row::kIsUnsure;
    }
    next_piece = stop[-1];
  }
}

void Trace::append_to(std::string& stream, std::uint32_t end) {
  if (!has_sent_all()) stop(Ending::kDiffers);
  TraceHead head{end, ending_, has_sent_all() ? rows_.size() : proved_rows_, 0};
  for (std::size_t row = 0; row < head.rows; ++row) head.header_bytes += rows_[row].header_bytes;
  stream.append(reinterpret_cast<const char*>(&head), sizeof head);
  stream.append(reinterpret_cast<const char*>(rows_.data()), head.rows * sizeof(Row));
  stream.append(headers_, 0, head.header_bytes);
}

}  // namespace hopscope::record
