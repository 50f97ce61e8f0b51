find_package(nanobind CONFIG REQUIRED)
require_library(libpcap HEADER pcap/pcap.h LIBRARY pcap PACKAGE libpcap-dev)

nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS
  bind_agent.cc bind_decoders.cc bind_pipeline.cc bind_replay.cc bind_schemes.cc
  capture.cc equations.cc module.cc replay.cc)
target_link_libraries(_native PRIVATE hopscope_agent required::libpcap required::zlib)
install(TARGETS _native DESTINATION hopscope)
