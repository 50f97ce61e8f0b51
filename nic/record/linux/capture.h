// What the kernel's side of the recorder hands to its user's side. BPF's C includes this too.
#pragma once

#include <linux/types.h>

enum { kMostHeaderBytes = 120, kMostInterfaces = 8 };

struct ProbeSettings {
  __u32 network_namespace;  // its inode
  // By their indexes. With none, it is each that is not stacked on another, as a bridge or a VLAN
  // is.
  __u32 interfaces[kMostInterfaces];
};

// Of the sending socket, as the packet leaves.
struct SocketState {
  __u64 pacing_bytes_per_second;
  __u32 window_segments, segment_bytes, timeout_jiffies;
  __u32 written_seq;  // after the last byte that the application has given
  __u16 reordering;
  __u8 congestion_state, timeouts, own_scale, peer_scale;
};

struct Captured {
  __u64 time_ns;  // on CLOCK_MONOTONIC
  struct SocketState state;
  __u32 ip_bytes;
  __u16 segment_bytes;  // into which the NIC cuts it, or from which it was joined; or 0
  __u8 is_arrival, has_state;
  __u8 headers[kMostHeaderBytes];  // IP's and TCP's. The ring has no byte past those.
};

// One end of a connection. An IPv4 address takes the first four bytes.
struct EndKey {
  __u8 own[16], peer[16];
  __u16 own_port, peer_port;  // in the network's byte order
  __u32 is_ipv6;
};

static inline void find_end(const __u8* ip, const __u8* tcp, int is_arrival, struct EndKey* key) {
  __u8 *src = is_arrival ? key->peer : key->own, *dst = is_arrival ? key->own : key->peer;
  if ((key->is_ipv6 = ip[0] >> 4 == 6)) {
    __builtin_memcpy(src, ip + 8, 16);
    __builtin_memcpy(dst, ip + 24, 16);
  } else {
    __builtin_memcpy(src, ip + 12, 4);
    __builtin_memcpy(dst, ip + 16, 4);
  }
  __builtin_memcpy(is_arrival ? &key->peer_port : &key->own_port, tcp, 2);
  __builtin_memcpy(is_arrival ? &key->own_port : &key->peer_port, tcp + 2, 2);
}
