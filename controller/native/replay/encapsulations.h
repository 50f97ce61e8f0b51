// The headers between the start of a saved frame and its IP packet.
#pragma once

#include <initializer_list>
#include <optional>

#include "controller/native/replay/ip_packet.h"

namespace hopscope::replay {

struct Linked {
  Payload payload;
  Span header;
};

// What follows the header of a link of this type, by libpcap's number.
Linked behind_link(int link_type, const Span& frame);

// Takes off VLAN tags, PPPoE, MPLS and the like, however many there are. It sets `label` to the
// bottom one of the last MPLS stack.
Payload innermost(Payload payload, u32& label);

// The first of these places at which an Ethernet frame seems to start.
std::optional<u32> ethernet_among(const Span& bytes, std::initializer_list<u32> places);

}  // namespace hopscope::replay
