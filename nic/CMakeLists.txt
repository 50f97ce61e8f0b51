add_library(hopscope_nic STATIC
  core/congestion/hpcc.cc
  core/sender.cc
  core/senic_scheduler.cc
  core/transport.cc
  core/wire.cc)
target_link_libraries(hopscope_nic PRIVATE required::zlib)
set_target_properties(hopscope_nic PROPERTIES CXX_VISIBILITY_PRESET hidden)
