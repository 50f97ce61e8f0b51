// A pipeline's configuration, out of the controller's messages.
#pragma once

#include "sim/app/message.h"
#include "switch/runtime/pipeline.h"

namespace hopscope::sim {

inline p4::RegisterSizes register_sizes(const Message& request) {
  p4::RegisterSizes sizes;
  for (const auto& [name, words] : request.group("size.")) {
    sizes[name] = static_cast<std::uint32_t>(words.at(0));
  }
  return sizes;
}

inline p4::EntryBatch entry_batch(const Message& request) {
  return {request.text("table"),
          static_cast<p4::EntryBatch::Operation>(request.number("operation")),
          request.text("action"),
          request.number("count"),
          request.group("key."),
          request.group("mask."),
          request.numbers("priority"),
          request.group("param.")};
}

}  // namespace hopscope::sim
