// Copies the headers of TCP packets, where tcpdump sees them, with their socket's state. Its two
// tracepoints are held by links, so the kernel removes them as soon as the recorder has ended.
#include <linux/bpf.h>

// These need the kernel's types from above.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "nic/record/linux/capture.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

// The kernel's fields that are read here. libbpf finds their places from the kernel's own types.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct list_head {
  struct list_head* next;
};
struct ns_common {
  unsigned inum;
};
struct net {
  struct ns_common ns;
};
typedef struct {
  struct net* net;
} possible_net_t;
struct net_device {
  int ifindex;
  possible_net_t nd_net;
  struct {
    struct list_head lower;
  } adj_list;
};
struct netdev_adjacent {
  struct net_device* dev;
  struct list_head list;
};
struct sock_common {
  unsigned char skc_state;
};
struct sock {
  struct sock_common __sk_common;
  __u16 sk_type, sk_protocol;
  unsigned long sk_pacing_rate;
};
struct inet_connection_sock {
  __u32 icsk_rto;
  __u8 icsk_ca_state : 5;
  __u8 icsk_retransmits;
};
struct tcp_options_received {
  __u16 snd_wscale : 4, rcv_wscale : 4;
};
struct tcp_sock {
  struct inet_connection_sock inet_conn;
  struct tcp_options_received rx_opt;
  __u32 snd_cwnd, mss_cache, write_seq, reordering;
};
struct skb_shared_info {
  unsigned short gso_size;
};
struct sk_buff {
  struct net_device* dev;
  struct sock* sk;
  unsigned len, data_len, end;
  __be16 protocol;
  __u16 network_header;
  unsigned char *head, *data;
};
#pragma clang attribute pop

const volatile struct ProbeSettings settings = {};

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 1 << 24);
} packets SEC(".maps");

// The ends of which a packet did not fit the ring. The key of zeros stands for any.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 16384);
  __type(key, struct EndKey);
  __type(value, __u32);
} missed SEC(".maps");

static __always_inline int is_chosen(struct net_device* device) {
  if (device->nd_net.net->ns.inum != settings.network_namespace) return 0;
  if (settings.interfaces[0] != 0) {
    for (int i = 0; i < kMostInterfaces; ++i) {
      if (settings.interfaces[i] == (__u32)device->ifindex) return 1;
    }
    return 0;
  }
  struct list_head* lower = device->adj_list.lower.next;
  if (lower == &device->adj_list.lower) return 1;
  char* first;
  bpf_core_read(&first, sizeof first, &device->adj_list.lower.next);
  struct netdev_adjacent* below =
      (void*)(first - bpf_core_field_offset(struct netdev_adjacent, list));
  return BPF_CORE_READ(below, dev, nd_net.net, ns.inum) != settings.network_namespace;
}

static __always_inline void note_missed(const struct EndKey* key) {
  const struct EndKey any = {};
  const __u32 one = 1;
  if (bpf_map_update_elem(&missed, key ? key : &any, &one, BPF_ANY) == 0) return;
  __u32* of_any = bpf_map_lookup_elem(&missed, &any);  // The recorder keeps that entry.
  if (of_any) *of_any = 1;
}

// The verifier knows the socket only as a `sock`. Those fields are loaded, which is much cheaper
// than the call that copies each of TCP's.
static __always_inline int read_state(struct sock* socket, struct SocketState* state) {
  enum { kStream = 1, kTcp = 6, kTimeWait = 6, kListen = 10, kNewSynReceived = 12 };
  if (!socket) return 0;
  // In these states it is a smaller structure, or not the connection's own.
  const int tcp_state = socket->__sk_common.skc_state;
  if (tcp_state == kTimeWait || tcp_state == kListen || tcp_state == kNewSynReceived) return 0;
  if (socket->sk_type != kStream || socket->sk_protocol != kTcp) return 0;
  struct tcp_sock* tcp = (void*)socket;
  state->pacing_bytes_per_second = socket->sk_pacing_rate;
  state->window_segments = BPF_CORE_READ(tcp, snd_cwnd);
  state->segment_bytes = BPF_CORE_READ(tcp, mss_cache);
  state->timeout_jiffies = BPF_CORE_READ(tcp, inet_conn.icsk_rto);
  state->written_seq = BPF_CORE_READ(tcp, write_seq);
  state->reordering = BPF_CORE_READ(tcp, reordering);
  state->congestion_state = BPF_CORE_READ_BITFIELD_PROBED(tcp, inet_conn.icsk_ca_state);
  state->timeouts = BPF_CORE_READ(tcp, inet_conn.icsk_retransmits);
  state->own_scale = BPF_CORE_READ_BITFIELD_PROBED(tcp, rx_opt.rcv_wscale);
  state->peer_scale = BPF_CORE_READ_BITFIELD_PROBED(tcp, rx_opt.snd_wscale);
  return 1;
}

// A fragment, or a packet with IPv6's extension headers, is not recorded. If it is TCP's, that
// makes its connection incomplete. `ip` has a copy of its IP header, which is at `start`.
static __always_inline void note_skipped(const __u8* ip, const __u8* start, int is_arrival) {
  enum { kHopByHop = 0, kTcp = 6, kRouting = 43, kFragment = 44, kAh = 51, kDestination = 60 };
  const int is_ipv6 = ip[0] >> 4 == 6;
  if (!is_ipv6 && ((ip[6] & 0x1f) != 0 || ip[7] != 0)) return;  // Only the first has the ports.
  __u8 next = is_ipv6 ? ip[6] : ip[9], header[4];
  const __u8* at = start + (is_ipv6 ? 40 : (ip[0] & 15) * 4);
  for (int i = 0; i < 6 && bpf_probe_read_kernel(header, sizeof header, at) == 0; ++i) {
    if (next == kTcp) {
      struct EndKey key = {};
      find_end(ip, header, is_arrival, &key);
      return note_missed(&key);
    }
    if (next == kAh) {
      at += 4 * (header[1] + 2);
    } else if (is_ipv6 && next == kFragment && header[2] == 0 && header[3] < 8) {
      at += 8;
    } else if (is_ipv6 && (next == kHopByHop || next == kRouting || next == kDestination)) {
      at += 8 * (header[1] + 1);
    } else {
      return;
    }
    next = header[0];
  }
}

// `before` bytes of the packet come ahead of its IP header.
static __always_inline void capture(struct sk_buff* skb, long before, int is_arrival) {
  enum { kIpv4 = 0x0800, kIpv6 = 0x86dd, kVlan = 0x8100, kTcp = 6, kUdp = 17 };
  const __u16 protocol = bpf_ntohs(skb->protocol);
  if (protocol != kIpv4 && protocol != kIpv6 && protocol != kVlan) return;
  before += is_arrival && protocol == kVlan ? 4 : 0;
  struct Captured packet = {.is_arrival = is_arrival};
  __u8* ip = packet.headers;
  // The buffer goes on past the packet, with its shared info. Only the headers leave this stack.
  if (bpf_probe_read_kernel(ip, kMostHeaderBytes, skb->data + before) != 0) return note_missed(0);
  const int is_ipv6 = ip[0] >> 4 == 6;
  const int is_fragment = (ip[6] & 0x3f) != 0 || ip[7] != 0;
  if ((!is_ipv6 && ip[0] >> 4 != 4) || (is_ipv6 ? ip[6] : ip[9]) == kUdp) return;
  if (is_ipv6 ? ip[6] != kTcp : ip[9] != kTcp || is_fragment)
    return note_skipped(ip, skb->data + before, is_arrival);
  const __u32 ip_bytes = is_ipv6 ? 40 : (ip[0] & 15) * 4;
  const __u8* tcp = ip + ip_bytes;
  const long at_hand = (long)skb->len - skb->data_len - before;
  if (ip_bytes < 20 || skb->len < before + ip_bytes + 20) return;
  if (at_hand < ip_bytes + 20) return note_missed(0);
  const __u32 header_bytes = ip_bytes + (tcp[12] >> 4) * 4;
  if (header_bytes < ip_bytes + 20 || header_bytes > kMostHeaderBytes ||
      skb->len < before + header_bytes)
    return;

  packet.ip_bytes = skb->len - before;
  if (packet.ip_bytes > header_bytes) {
    struct skb_shared_info* shared = (void*)(skb->head + skb->end);
    packet.segment_bytes = BPF_CORE_READ(shared, gso_size);
  }
  packet.has_state = !is_arrival && read_state(skb->sk, &packet.state);
  packet.time_ns = bpf_ktime_get_ns();
  const __u32 size = __builtin_offsetof(struct Captured, headers) + header_bytes;
  // The recorder looks by itself, many times a second.
  if (at_hand >= header_bytes && bpf_ringbuf_output(&packets, &packet, size, BPF_RB_NO_WAKEUP) == 0)
    return;
  struct EndKey key = {};
  find_end(ip, tcp, is_arrival, &key);
  note_missed(&key);
}

SEC("tp_btf/net_dev_start_xmit")
int on_transmit(__u64* arguments) {
  struct sk_buff* skb = (void*)arguments[0];
  if (is_chosen((void*)arguments[1])) capture(skb, skb->head + skb->network_header - skb->data, 0);
  return 0;
}

SEC("tp_btf/netif_receive_skb")
int on_receive(__u64* arguments) {
  struct sk_buff* skb = (void*)arguments[0];
  if (is_chosen(skb->dev)) capture(skb, 0, 1);
  return 0;
}
