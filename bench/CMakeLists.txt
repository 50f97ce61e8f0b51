add_executable(pipeline_bench pipeline_bench.cc ${PROJECT_SOURCE_DIR}/sim/app/message.cc)
target_link_libraries(pipeline_bench PRIVATE hopscope_switch)
