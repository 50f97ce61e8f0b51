#include "switch/live/packet_port.h"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace hopscope::live {
namespace {

constexpr std::uint32_t kSlots = 1024;
constexpr std::uint32_t kSlotsPerBlock = 32;  // a whole number of pages, on any processor
constexpr std::uint32_t kSlotOverhead = 128;  // the kernel's header, Ethernet and two VLAN tags
// Frames in a shaper's queue count against the socket that sent them.
constexpr int kSendBufferBytes = 1 << 29;

template <typename T>
int set_option(int fd, int level, int name, const T& value) {
  return setsockopt(fd, level, name, &value, sizeof value);
}

// The kernel takes the outer VLAN tag off a frame before we see it.
void restore_vlan_tag(const tpacket2_hdr& header, p4::FrameView& frame) {
  const std::uint16_t tag[] = {htons(header.tp_vlan_tpid), htons(header.tp_vlan_tci)};
  std::memmove(frame.data - sizeof tag, frame.data, 2 * ETH_ALEN);
  frame.data -= sizeof tag;
  std::memcpy(frame.data + 2 * ETH_ALEN, tag, sizeof tag);
  frame.length = frame.held += sizeof tag;
}

}  // namespace

PacketPort::PacketPort(const std::string& interface, bool promiscuous)
    : socket_(checked(socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                      "raw sockets need root, or CAP_NET_RAW")) {
  const std::string what = "interface " + interface;
  index_ = static_cast<int>(if_nametoindex(interface.c_str()));
  if (index_ == 0) throw std::system_error(ENODEV, std::generic_category(), what);
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  checked(ioctl(fd(), SIOCGIFHWADDR, &request), what);
  std::memcpy(mac_.data(), request.ifr_hwaddr.sa_data, mac_.size());
  checked(ioctl(fd(), SIOCGIFMTU, &request), what);
  mtu_ = static_cast<std::uint32_t>(request.ifr_mtu);
  while (slot_bytes_ < mtu_ + kHeadroom + kSlotOverhead) slot_bytes_ *= 2;

  if (set_option(fd(), SOL_SOCKET, SO_SNDBUFFORCE, kSendBufferBytes) < 0) {
    checked(set_option(fd(), SOL_SOCKET, SO_SNDBUF, kSendBufferBytes), what);  // unprivileged
  }
  checked(set_option(fd(), SOL_PACKET, PACKET_IGNORE_OUTGOING, 1), what);
  checked(set_option(fd(), SOL_PACKET, PACKET_VERSION, int{TPACKET_V2}), what);
  checked(set_option(fd(), SOL_PACKET, PACKET_RESERVE, kHeadroom), what);
  const tpacket_req ring{slot_bytes_ * kSlotsPerBlock, kSlots / kSlotsPerBlock, slot_bytes_,
                         kSlots};
  checked(set_option(fd(), SOL_PACKET, PACKET_RX_RING, ring), what);
  if (promiscuous) {
    const packet_mreq membership{index_, PACKET_MR_PROMISC, 0, {}};
    checked(set_option(fd(), SOL_PACKET, PACKET_ADD_MEMBERSHIP, membership), what);
  }
  const sockaddr_ll address{AF_PACKET, htons(ETH_P_ALL), index_, 0, 0, 0, {}};
  checked(bind(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address), what);

  void* mapped = mmap(nullptr, kSlots * slot_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, fd(), 0);
  checked(mapped == MAP_FAILED ? -1 : 0, what);
  ring_ = static_cast<std::uint8_t*>(mapped);
  for (std::size_t i = 0; i < kBatch; ++i) {
    messages_[i].msg_hdr.msg_iov = &parts_[i];
    messages_[i].msg_hdr.msg_iovlen = 1;
  }
}

PacketPort::~PacketPort() { munmap(ring_, kSlots * slot_bytes_); }

std::uint8_t* PacketPort::slot(std::uint64_t number) const {
  return ring_ + number % kSlots * slot_bytes_;
}

bool PacketPort::has_frame() const {
  const auto* header = reinterpret_cast<const tpacket2_hdr*>(slot(received_));
  return received_ - released_ < kSlots &&
         (__atomic_load_n(&header->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER) != 0;
}

bool PacketPort::receive(p4::FrameView& frame) {
  while (has_frame()) {
    std::uint8_t* at = slot(received_++);
    const auto& header = *reinterpret_cast<const tpacket2_hdr*>(at);
    if (header.tp_snaplen != header.tp_len) {
      ++dropped_;
      continue;
    }
    frame = {at + TPACKET2_HDRLEN, at + header.tp_mac, header.tp_len, header.tp_len};
    if ((header.tp_status & TP_STATUS_VLAN_VALID) != 0) restore_vlan_tag(header, frame);
    return true;
  }
  return false;
}

void PacketPort::release() {
  for (; released_ < received_; ++released_) {
    auto* header = reinterpret_cast<tpacket2_hdr*>(slot(released_));
    __atomic_store_n(&header->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
  }
}

void PacketPort::send(const std::uint8_t* data, std::uint32_t bytes) {
  if (waiting_ == kBatch) flush();
  parts_[waiting_++] = {const_cast<std::uint8_t*>(data), bytes};
}

void PacketPort::flush() {
  // sendmmsg stops at a frame that is refused, as by a firewall or a dead link. That one is lost.
  for (std::size_t next = 0; next < waiting_; ++next) {
    const int sent = sendmmsg(fd(), &messages_[next], static_cast<unsigned>(waiting_ - next), 0);
    if (sent < 0 && (errno == EAGAIN || errno == EMSGSIZE)) ++dropped_;
    next += static_cast<std::size_t>(std::max(sent, 0));
  }
  waiting_ = 0;
}

void PacketPort::send_now(const std::uint8_t* data, std::uint32_t bytes) const {
  ::send(fd(), data, bytes, 0);
}

void PacketPort::clear_error() const {
  int error;
  socklen_t size = sizeof error;
  getsockopt(fd(), SOL_SOCKET, SO_ERROR, &error, &size);
}

std::uint64_t PacketPort::dropped() {
  tpacket_stats since_last{};
  socklen_t size = sizeof since_last;
  getsockopt(fd(), SOL_PACKET, PACKET_STATISTICS, &since_last, &size);
  return dropped_ += since_last.tp_drops;
}

}  // namespace hopscope::live
