# A cross build has no GoogleTest for its target, and builds it from the source that Debian ships.
if(CMAKE_CROSSCOMPILING)
  set(BUILD_GMOCK OFF)
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL SYSTEM)
else()
  find_package(GTest REQUIRED)
endif()

add_executable(unit_tests
  calendar_queue_test.cc
  cnp_test.cc
  delay_log_test.cc
  hpcc_test.cc
  offloads_test.cc
  multipath_test.cc
  pipeline_test.cc
  read_test.cc
  record_test.cc
  recovery_test.cc
  round_robin_scheduler_test.cc
  schemes_test.cc
  send_test.cc
  senic_scheduler_test.cc
  standard_read_test.cc
  table_test.cc
  transport_test.cc
  two_level_scheduler_test.cc
  wire_test.cc)
target_link_libraries(unit_tests PRIVATE hopscope_agent hopscope_rerunning GTest::gtest_main)
target_precompile_headers(unit_tests PRIVATE <gtest/gtest.h>)
if(NOT CMAKE_CROSSCOMPILING)
  # User-mode emulation has no packet rings.
  target_sources(unit_tests PRIVATE agent_test.cc decoders_test.cc engine_test.cc sim_test.cc
    sundial_test.cc ${PROJECT_SOURCE_DIR}/controller/native/equations.cc)
  target_link_libraries(unit_tests PRIVATE hopscope_clock_plan hopscope_sim)
endif()
if(HOPSCOPE_SANITIZE)
  target_sources(unit_tests PRIVATE fuzz_findings_test.cc)
  target_compile_definitions(unit_tests PRIVATE FINDINGS="${PROJECT_SOURCE_DIR}/tests/fuzz/findings")
  target_link_libraries(unit_tests PRIVATE hopscope_fuzz_targets)

  # ThreadSanitizer cannot share a program with AddressSanitizer, so this takes sources of its own.
  file(GLOB engine CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/sim/engine/*.cc)
  add_executable(engine_tests_with_tsan EXCLUDE_FROM_ALL engine_test.cc ${engine}
    ${PROJECT_SOURCE_DIR}/switch/runtime/deferred_updates.cc)
  target_link_libraries(engine_tests_with_tsan PRIVATE GTest::gtest_main)
  set_target_properties(engine_tests_with_tsan PROPERTIES UNITY_BUILD ON
    COMPILE_OPTIONS "-Wall;-Wextra;-fsanitize=thread" LINK_OPTIONS -fsanitize=thread)
endif()
