include(${PROJECT_SOURCE_DIR}/cmake/Ns3.cmake)

# Keep symbols visible: ns-3's time resolution is a static in its headers, and a hidden copy of it
# would stay at nanoseconds.
add_library(hopscope_sim STATIC
  helper/binary_trace.cc
  helper/clock_truth.cc
  helper/clocks.cc
  helper/flow_runner.cc
  helper/ground_truth.cc
  helper/incidents.cc
  helper/pcap_tap.cc
  helper/queue_histograms.cc
  helper/rdma_carrier.cc
  helper/series.cc
  helper/tcp_carrier.cc
  model/deadlock.cc
  model/device.cc
  model/engine.cc
  model/fabric_switch.cc
  model/node_clock.cc
  model/port.cc
  model/rdma_host.cc
  model/tcp_host.cc
  model/timing_wheel.cc)
target_compile_features(hopscope_sim PUBLIC cxx_std_${NS3_CXX_STANDARD})
target_link_libraries(hopscope_sim PUBLIC hopscope_clock hopscope_nic hopscope_switch ns3)
# One translation unit parses ns-3's headers once, and lets a frame's whole path be inlined.
set_target_properties(hopscope_sim PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(hopscope-sim app/building.cc app/main.cc app/message.cc app/server.cc
                            app/timekeeping.cc app/watching.cc)
target_compile_definitions(hopscope-sim PRIVATE HOPSCOPE_NS3_VERSION="${NS3_VERSION}")
target_link_libraries(hopscope-sim PRIVATE hopscope_sim)
set_target_properties(hopscope-sim PROPERTIES UNITY_BUILD ON INSTALL_RPATH_USE_LINK_PATH ON)
# And so can the transport's.
set_target_properties(hopscope_clock hopscope_nic hopscope_sim hopscope-sim
                      PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
install(TARGETS hopscope-sim DESTINATION hopscope/bin)
