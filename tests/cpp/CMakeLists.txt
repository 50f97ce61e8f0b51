find_package(GTest REQUIRED)

add_executable(unit_tests
  decoders_test.cc
  hpcc_test.cc
  pipeline_test.cc
  senic_scheduler_test.cc
  sim_test.cc
  table_test.cc
  transport_test.cc
  wire_test.cc)
target_link_libraries(unit_tests PRIVATE hopscope_sim GTest::gtest_main)
