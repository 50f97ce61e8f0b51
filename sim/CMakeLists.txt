include(${PROJECT_SOURCE_DIR}/cmake/Ns3.cmake)

find_package(Threads REQUIRED)
add_library(hopscope_engine STATIC
  engine/balance.cc
  engine/due_messages.cc
  engine/engine.cc
  engine/node_events.cc
  engine/partition.cc
  engine/thread_team.cc)
target_link_libraries(hopscope_engine PUBLIC Threads::Threads)
set_target_properties(hopscope_engine PROPERTIES UNITY_BUILD ON)

# Keep symbols visible: ns-3's time resolution is a static in its headers, and a hidden copy of it
# would stay at nanoseconds.
add_library(hopscope_sim STATIC
  helper/clock_truth.cc
  helper/clocks.cc
  helper/fabric.cc
  helper/flow_runner.cc
  helper/gates.cc
  helper/ground_truth.cc
  helper/incidents.cc
  helper/pcap_tap.cc
  helper/rdma_carrier.cc
  helper/series.cc
  helper/tcp_carrier.cc
  helper/tcp_sockets.cc
  hpcc_sim/binary_trace.cc
  hpcc_sim/queue_histograms.cc
  model/deadlock.cc
  model/device.cc
  model/fabric_switch.cc
  model/host.cc
  model/ip_stack.cc
  model/node_clock.cc
  model/ns3_driver.cc
  model/port.cc
  model/socket_node.cc
  record/packet_truth.cc
  record/player.cc
  record/recorders.cc
  record/tcp_log.cc
  record/tcp_recorder.cc)
target_compile_features(hopscope_sim PUBLIC cxx_std_${NS3_CXX_STANDARD})
target_link_libraries(hopscope_sim PUBLIC hopscope_clock hopscope_engine hopscope_record
                                          hopscope_hpcc_sim_switch hopscope::ns3)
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

# The whole simulator. hopscope-sim and users' ns-3 programs both link it.
add_library(hopscope-ns3 SHARED app/building.cc app/server.cc app/service.cc app/timekeeping.cc
                                app/watching.cc module/fabric_helper.cc record/tcp_rerun.cc)
target_compile_definitions(hopscope-ns3 PRIVATE HOPSCOPE_NS3_VERSION="${NS3_VERSION}")
target_link_libraries(hopscope-ns3 PRIVATE hopscope_protocol hopscope_sim ${CMAKE_DL_LIBS})
target_link_options(hopscope-ns3 PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(hopscope-ns3 PROPERTIES UNITY_BUILD ON INSTALL_RPATH ${NS3_LIBRARY_DIR})
# The engine's and the transport's part of a frame's path is inlined as they are linked.
set_target_properties(hopscope_clock hopscope_engine hopscope_nic hopscope_sim hopscope-ns3
                      PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)

add_executable(hopscope-sim app/main.cc)
add_executable(hopscope-rerun-tcp record/main.cc)
foreach(program hopscope-sim hopscope-rerun-tcp)
  target_link_libraries(${program} PRIVATE hopscope-ns3)
  set_target_properties(${program} PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  install(TARGETS ${program} DESTINATION hopscope/bin)
endforeach()
install(TARGETS hopscope-ns3 DESTINATION hopscope/lib)

# For users' programs. docs/ns3.md describes the package.
install(DIRECTORY module/ns3 DESTINATION hopscope/include)
foreach(room clock/protocol sim/engine sim/model switch/runtime)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/${room}/ DESTINATION hopscope/include/${room}
          FILES_MATCHING PATTERN *.h)
endforeach()
install(DIRECTORY ${generated} DESTINATION hopscope/include FILES_MATCHING PATTERN *_program.h)
configure_file(${PROJECT_SOURCE_DIR}/cmake/hopscopeConfig.cmake.in hopscopeConfig.cmake @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hopscopeConfig.cmake ${PROJECT_SOURCE_DIR}/cmake/Ns3.cmake
        DESTINATION hopscope/lib/cmake/hopscope)
install(DIRECTORY module/examples/ DESTINATION hopscope/data/ns3-examples)
