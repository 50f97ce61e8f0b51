add_executable(pipeline_bench pipeline_bench.cc)
target_link_libraries(pipeline_bench PRIVATE hopscope_protocol hopscope_switch)

add_executable(scheduler_bench scheduler_bench.cc)
target_link_libraries(scheduler_bench PRIVATE hopscope_nic)

add_executable(udp_loop udp_loop.cc)

add_executable(peeling_bench peeling_bench.cc)
target_include_directories(peeling_bench PRIVATE ${PROJECT_SOURCE_DIR})
