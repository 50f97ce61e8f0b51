include(${PROJECT_SOURCE_DIR}/cmake/Ns3.cmake)

# Keep symbols visible: ns-3's time resolution is a static in its headers, and a hidden copy of it
# would stay at nanoseconds.
add_library(hopscope_sim STATIC
  helper/clock_truth.cc
  helper/clocks.cc
  helper/flow_runner.cc
  helper/ground_truth.cc
  helper/incidents.cc
  helper/pcap_tap.cc
  helper/rdma_carrier.cc
  helper/series.cc
  helper/tcp_carrier.cc
  hpcc_sim/binary_trace.cc
  hpcc_sim/queue_histograms.cc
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
target_link_libraries(hopscope_sim PUBLIC hopscope_clock hopscope_nic hopscope_hpcc_sim_switch ns3)
# One translation unit parses ns-3's headers once, and lets a frame's whole path be inlined.
set_target_properties(hopscope_sim PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

find_package(Protobuf)
if(NOT Protobuf_FOUND OR NOT Protobuf_PROTOC_EXECUTABLE)
  message(FATAL_ERROR "hopscope needs Protocol Buffers. On Debian: "
                      "apt-get install libprotobuf-dev protobuf-compiler")
endif()
set(schema ${PROJECT_SOURCE_DIR}/controller/hopscope/targets/sim)
set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/protocol.pb.h ${generated}/protocol.pb.cc
  COMMAND protobuf::protoc -I${schema} --cpp_out=${generated} protocol.proto
  DEPENDS ${schema}/protocol.proto
  VERBATIM)
add_library(hopscope_protocol STATIC ${generated}/protocol.pb.cc)
target_link_libraries(hopscope_protocol PUBLIC protobuf::libprotobuf)
target_compile_options(hopscope_protocol PRIVATE -O1)  # It is large, and takes little of a run.

add_executable(hopscope-sim app/building.cc app/main.cc app/server.cc app/timekeeping.cc
                            app/watching.cc)
target_compile_definitions(hopscope-sim PRIVATE HOPSCOPE_NS3_VERSION="${NS3_VERSION}")
target_link_libraries(hopscope-sim PRIVATE hopscope_protocol hopscope_sim)
set_target_properties(hopscope-sim PROPERTIES UNITY_BUILD ON INSTALL_RPATH_USE_LINK_PATH ON)
# And so can the transport's.
set_target_properties(hopscope_clock hopscope_nic hopscope_sim hopscope-sim
                      PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
install(TARGETS hopscope-sim DESTINATION hopscope/bin)
