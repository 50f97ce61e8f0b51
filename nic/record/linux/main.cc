// hopscope-recorder WITHIN_NS [INTERFACE_INDEX...], which `hopscope record` starts. It
// writes a newline once it records, and then parts. It ends when its standard input does.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <iostream>
#include <system_error>
#include <utility>

#include "nic/record/linux/recorder.h"

asm(".section .rodata\n.balign 8\nprobe_begin: .incbin \"" HOPSCOPE_PROBE
    "\"\nprobe_end:\n.previous");
extern "C" const char probe_begin[], probe_end[];

namespace hopscope::record {
namespace {

constexpr int kPollMs =
    40;  // The ring has 100,000 packets, so it keeps up with 2 million a second.
// A recorder that is killed loses at most twice this much.
constexpr std::int64_t kPartNs = 5'000'000'000;

template <typename T>
T checked(T result, const char* what) {
  const bool has_failed = [&] {
    if constexpr (std::is_pointer_v<T>)
      return result == nullptr;
    else
      return result < 0;
  }();
  if (has_failed) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

std::int64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

class Probe {
 public:
  Probe(const ProbeSettings& settings, LinuxRecorder& recorder) : recorder_(recorder) {
    if (getenv("HOPSCOPE_BPF_LOG") == nullptr) libbpf_set_print(nullptr);
    bpf_object* object =
        checked(bpf_object__open_mem(probe_begin, probe_end - probe_begin, nullptr),
                "libbpf cannot read the probe");
    bpf_map* constants =
        checked(bpf_object__find_map_by_name(object, ".rodata"), "the probe has no settings");
    checked(bpf_map__set_initial_value(constants, &settings, sizeof settings),
            "the probe has other settings");
    checked(bpf_object__load(object), "the kernel refuses the BPF probe");
    missed_ = bpf_object__find_map_fd_by_name(object, "missed");
    clear_any();
    const auto take = [](void* to, void* packet, std::size_t bytes) {
      static_cast<LinuxRecorder*>(to)->take(*static_cast<const Captured*>(packet),
                                            bytes - offsetof(Captured, headers));
      return 0;
    };
    ring_ = checked(ring_buffer__new(bpf_object__find_map_fd_by_name(object, "packets"), take,
                                     &recorder, nullptr),
                    "cannot map the ring");
    bpf_program* program;
    bpf_object__for_each_program(program, object) {
      programs_.push_back(bpf_program__fd(program));
      links_.push_back(checked(bpf_program__attach(program), "cannot attach to a tracepoint"));
    }
  }

  void detach() {
    for (bpf_link* link : std::exchange(links_, {})) bpf_link__destroy(link);
  }

  void read() {
    ring_buffer__consume(ring_);
    if (const std::uint64_t skips = count_skips(); std::exchange(skips_, skips) != skips) {
      recorder_.note_missed(nullptr, monotonic_ns());
    }
    std::vector<EndKey> keys;
    for (EndKey key;
         bpf_map_get_next_key(missed_, keys.empty() ? nullptr : &keys.back(), &key) == 0;)
      keys.push_back(key);
    for (const EndKey& key : keys) {
      __u32 is_missed = 0;
      if (std::memcmp(&key, &kAny, sizeof key) != 0) {
        bpf_map_delete_elem(missed_, &key);
        recorder_.note_missed(&key, monotonic_ns());
      } else if (bpf_map_lookup_elem(missed_, &key, &is_missed) == 0 && is_missed != 0) {
        clear_any();
        recorder_.note_missed(nullptr, monotonic_ns());
      }
    }
  }

 private:
  static constexpr EndKey kAny{};

  // The kernel skips a program that is already running on the same CPU.
  std::uint64_t count_skips() const {
    std::uint64_t skips = 0;
    for (const int program : programs_) {
      bpf_prog_info info{};
      __u32 size = sizeof info;
      if (bpf_obj_get_info_by_fd(program, &info, &size) == 0) skips += info.recursion_misses;
    }
    return skips;
  }

  void clear_any() {
    const __u32 none = 0;
    bpf_map_update_elem(missed_, &kAny, &none, BPF_ANY);
  }

  LinuxRecorder& recorder_;
  int missed_;
  ring_buffer* ring_;
  std::vector<bpf_link*> links_;
  std::vector<int> programs_;
  std::uint64_t skips_ = 0;
};

void record(const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments.size() > 1 + kMostInterfaces) {
    throw std::invalid_argument("this program is started by `hopscope record`");
  }
  struct stat own_namespace;
  checked(stat("/proc/self/ns/net", &own_namespace), "/proc/self/ns/net");
  ProbeSettings settings{static_cast<__u32>(own_namespace.st_ino), {}};
  for (std::size_t i = 1; i < arguments.size(); ++i)
    settings.interfaces[i - 1] = std::stoul(arguments[i]);
  std::string parts = "\n";
  LinuxRecorder recorder(std::stoll(arguments[0]), [&parts](Part& part) { part.append_to(parts); });
  Probe probe(settings, recorder);
  std::int64_t flushed_ns = monotonic_ns();
  for (pollfd input{STDIN_FILENO, POLLIN, 0}; input.revents == 0; poll(&input, 1, kPollMs)) {
    probe.read();
    if (const std::int64_t now_ns = monotonic_ns(); now_ns - flushed_ns >= kPartNs) {
      recorder.flush(std::exchange(flushed_ns, now_ns));
    }
    if (!parts.empty()) std::cout << std::exchange(parts, {}) << std::flush;
  }
  probe.detach();
  probe.read();
  recorder.flush(INT64_MAX);
  std::cout << parts << std::flush;
}

}  // namespace
}  // namespace hopscope::record

int main(int count, char** arguments) try {
  hopscope::record::record({arguments + 1, arguments + count});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
