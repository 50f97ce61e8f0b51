find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS
  bind_agent.cc bind_clock.cc bind_decoders.cc bind_jobs.cc bind_paths.cc bind_pipeline.cc
  bind_replay.cc bind_schemes.cc equations.cc module.cc)
target_link_libraries(_native PRIVATE hopscope_agent hopscope_clock_plan hopscope_replay)
install(TARGETS _native DESTINATION hopscope/system)
