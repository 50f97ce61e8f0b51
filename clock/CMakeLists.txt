add_library(hopscope_clock_plan STATIC plan/blocks.cc plan/depths.cc plan/graph.cc plan/growth.cc
                                       plan/planner.cc)
set_target_properties(hopscope_clock_plan PROPERTIES UNITY_BUILD ON CXX_VISIBILITY_PRESET hidden)

add_library(hopscope_clock STATIC protocol/sundial.cc)
