set(roce_recording roce/log.cc roce/recorder.cc)
set(tracing rerun.cc trace.cc)
set(rerunning linux/log.cc linux/rebuild.cc roce/rerun.cc)

add_library(hopscope_record STATIC ${roce_recording} ${tracing})
target_link_libraries(hopscope_record PUBLIC hopscope_nic required::zlib)
set_target_properties(hopscope_record PROPERTIES UNITY_BUILD ON CXX_VISIBILITY_PRESET hidden)

if(HOPSCOPE_TESTS)
  add_library(hopscope_rerunning STATIC ${rerunning} linux/recorder.cc)
  target_link_libraries(hopscope_rerunning PUBLIC hopscope_record)
endif()
if(NOT SKBUILD)
  return()
endif()

# It has a copy of the transport that is built for a debugger, and is installed with its symbols.
add_executable(hopscope-rerun main.cc roce/log.cc ${tracing} ${rerunning}
                              ${transport_sources} ${scheme_sources})
target_link_libraries(hopscope-rerun PRIVATE required::zlib ${CMAKE_DL_LIBS})
target_compile_options(hopscope-rerun PRIVATE -Og -g -gz)
target_link_options(hopscope-rerun PRIVATE -gz)
set_target_properties(hopscope-rerun PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
install(PROGRAMS $<TARGET_FILE:hopscope-rerun> DESTINATION hopscope/bin)

find_program(BPF_COMPILER NAMES clang)
find_path(BPF_HEADERS bpf/libbpf.h)
find_library(BPF_LIBRARY bpf)
if(NOT (BPF_COMPILER AND BPF_HEADERS AND BPF_LIBRARY))
  message(WARNING "`hopscope record` is left out. On Debian it needs: apt-get install clang libbpf-dev")
  return()
endif()
set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe.bpf.o)
add_custom_command(
  OUTPUT ${probe}
  COMMAND ${BPF_COMPILER} -target bpf -O2 -g -Wall -Wextra -I${PROJECT_SOURCE_DIR}
          -I/usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -c ${CMAKE_CURRENT_SOURCE_DIR}/linux/probe.bpf.c -o ${probe}
  DEPENDS linux/probe.bpf.c linux/capture.h
  VERBATIM)
set_source_files_properties(linux/main.cc PROPERTIES OBJECT_DEPENDS ${probe}
                                                     COMPILE_DEFINITIONS HOPSCOPE_PROBE="${probe}")
add_executable(hopscope-recorder linux/log.cc linux/main.cc linux/recorder.cc)
target_link_libraries(hopscope-recorder PRIVATE ${BPF_LIBRARY} required::zlib)
install(TARGETS hopscope-recorder DESTINATION hopscope/bin)
