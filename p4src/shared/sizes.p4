// Numbers that every target agrees on. docs/wire-format.md explains the ones that reach the wire.
#ifndef HOPSCOPE_SIZES_P4
#define HOPSCOPE_SIZES_P4

typedef bit<9> port_t;

const port_t CPU_PORT = 510;

const bit<16> ETHER_TYPE_IPV4 = 0x0800;
const bit<16> ETHER_TYPE_IPV6 = 0x86dd;
const bit<16> ETHER_TYPE_MPLS = 0x8847;
const bit<16> ETHER_TYPE_MPLS_MULTICAST = 0x8848;
const bit<16> ETHER_TYPE_BRIDGED = 0x6558;  // an Ethernet frame, in GRE or Geneve
const bit<16> ETHER_TYPE_VLAN = 0x8100;
const bit<16> ETHER_TYPE_SERVICE_VLAN = 0x88a8;
const bit<16> ETHER_TYPE_OLD_SERVICE_VLAN = 0x9100;
const bit<16> ETHER_TYPE_READOUT = 0x88b5;  // IEEE local experimental

const bit<8> PROTO_HOP_BY_HOP = 0;
const bit<8> PROTO_ICMP = 1;
const bit<8> PROTO_IPV4 = 4;
const bit<8> PROTO_TCP = 6;
const bit<8> PROTO_UDP = 17;
const bit<8> PROTO_DCCP = 33;
const bit<8> PROTO_IPV6 = 41;
const bit<8> PROTO_ROUTING = 43;
const bit<8> PROTO_FRAGMENT = 44;
const bit<8> PROTO_GRE = 47;
const bit<8> PROTO_ICMPV6 = 58;
const bit<8> PROTO_NOTHING = 59;
const bit<8> PROTO_DESTINATION_OPTIONS = 60;
const bit<8> PROTO_SCTP = 132;
const bit<8> PROTO_UDP_LITE = 136;
const bit<8> PROTO_MPLS = 137;
const bit<8> PROTO_ETHERNET = 143;
const bit<8> PROTO_TAG = 253;  // experimental, RFC 3692

const bit<16> UDP_PORT_GRE = 4754;
const bit<16> UDP_PORT_VXLAN = 4789;
const bit<16> UDP_PORT_VXLAN_GPE = 4790;
const bit<16> UDP_PORT_ROCE = 4791;
const bit<16> UDP_PORT_GENEVE = 6081;
const bit<16> UDP_PORT_MPLS = 6635;
const bit<16> UDP_PORT_LINUX_VXLAN = 8472;  // Linux's default, from before the standard
const bit<16> UDP_PORT_INT = 14791;
const bit<8> INT_MAGIC = 0xc7;
const bit<4> INT_MAX_HOPS = 15;

const bit<8> READOUT_READ = 1;
const bit<8> READOUT_CLEAR = 2;
const bit<8> READOUT_READ_WIDE = 3;
const bit<8> READOUT_CLEAR_WIDE = 4;

#define ETHERNET_BYTES 14
#define VLAN_BYTES 4
#define LABEL_BYTES 4
#define IPV6_BYTES 40
#define PORTS_BYTES 4
#define ICMP_CODE_END_BYTES 2
#define TCP_FLAGS_END_BYTES 14
#define UDP_BYTES 8
#define BTH_BYTES 12
#define TAG_BYTES 12
#define INT_HEADER_BYTES 4
#define INT_HOP_BYTES 8
#define TRIMMED_BYTES 32  // what a trimmed packet keeps behind its INT records
#define TOFINO_EXTENSION_BYTES 8  // of IPv6: all that its parser walks
#define READOUT_BYTES 20
#define READOUT_PADDING_BYTES 1792  // of a wide read

// The numbers that stand for IPv6 addresses in a Tofino's keys are 127.0.0.1 and up. No sound IPv4
// packet comes from there (RFC 1122), and a fabric with a Tofino does not meter one that does.
const bit<8> NUMBERS_NETWORK = 127;

// A port's counters for one epoch, by their place in its block.
typedef bit<4> counter_t;
const counter_t TX_PACKETS = 0;
const counter_t TX_BYTES = 1;
const counter_t MAX_QUEUE_BYTES = 2;
const counter_t DROP_BUFFER = 3;
const counter_t DROP_MTU = 4;
const counter_t RX_PACKETS = 8;
const counter_t RX_BYTES = 9;
const counter_t DROP_NO_ROUTE = 10;
const counter_t DROP_TTL = 11;
const counter_t DROP_ACL = 12;
const counter_t DROP_NOT_IP = 13;  // also IPv6 that is meant for one link
const counter_t DROP_MALFORMED = 14;
const counter_t NOT_DROPPED = 0;

#endif
