# A scheme enters itself in the catalog, so nothing names it, and the linker must keep them all.
file(GLOB scheme_sources CONFIGURE_DEPENDS core/balancing/*.cc core/congestion/*.cc)
add_library(hopscope_schemes STATIC ${scheme_sources})
target_link_libraries(hopscope_schemes PRIVATE ${CMAKE_DL_LIBS})

set(transport_sources
  core/calendar_queue.cc
  core/round_robin_scheduler.cc
  core/scoreboard.cc
  core/sender.cc
  core/sender_reads.cc
  core/sender_sack.cc
  core/senic_scheduler.cc
  core/transport.cc
  core/transport_reads.cc
  core/transport_receive.cc
  core/two_level_scheduler.cc
  core/wire.cc)
list(TRANSFORM transport_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_library(hopscope_nic STATIC ${transport_sources})
target_link_libraries(hopscope_nic PRIVATE required::zlib
                                   PUBLIC "$<LINK_LIBRARY:WHOLE_ARCHIVE,hopscope_schemes>")
set_target_properties(hopscope_nic PROPERTIES UNITY_BUILD ON)

add_subdirectory(record)

add_library(hopscope_agent STATIC agent/agent.cc agent/engine.cc agent/inbox.cc agent/ledger.cc)
target_link_libraries(hopscope_agent PUBLIC hopscope_record hopscope_live)
set_target_properties(hopscope_schemes hopscope_nic hopscope_agent
                      PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_executable(hopscope-perf perf/main.cc perf/measure.cc perf/meeting.cc perf/memory.cc
                             perf/options.cc)
target_link_libraries(hopscope-perf PRIVATE hopscope_agent)
if(SKBUILD)
  install(TARGETS hopscope-perf DESTINATION ${SKBUILD_SCRIPTS_DIR})
  # A user's scheme or balancer is compiled against these.
  install(DIRECTORY core/ DESTINATION hopscope/include/nic/core
          FILES_MATCHING PATTERN *.h PATTERN catalog.cc)
endif()
