// hopscope.system._native. Its types are declared in controller/hopscope/system/_native.pyi.
#include "controller/native/arrays.h"

NB_MODULE(_native, module) {
  nanobind::set_leak_warnings(false);  // a command leaves its garbage to the exit
  hopscope::bindings::bind_decoders(module);
  hopscope::bindings::bind_jobs(module);
  hopscope::bindings::bind_paths(module);
  hopscope::bindings::bind_pipeline(module);
  hopscope::bindings::bind_replay(module);
  hopscope::bindings::bind_agent(module);
  hopscope::bindings::bind_clock(module);
  hopscope::bindings::bind_schemes(module);
}
