add_library(hopscope_switch STATIC
  runtime/deferred_updates.cc runtime/hashes.cc runtime/pipeline.cc runtime/register.cc
  runtime/table.cc)
target_link_libraries(hopscope_switch PRIVATE required::zlib)

# What a simulation of plain IPv4 has no use for, and what one without telemetry can also do
# without. See translate/output.py.
set(unusual
  readout readout_words_0 readout_words_1 readout_words_2 readout_words_3 readout_words_4
  readout_words_5 readout_words_6 readout_words_7
  packet_out outer_vlan inner_vlan labels ipv4_options ipv6
  ingress.extract_key.keys ingress.extract_key.sources ingress.extract_key.destinations
  ingress.flowset.wide_layout
  punt probe arp discovery mac_option ingress.probes.identity ingress.lease.term ingress.lease.links
  ingress.find_stray.tags ingress.neighbours.ports ingress.neighbours.addresses ingress.icmp.errors
  ingress.routing.balancing ingress.add_to_backlog.ports)
set(telemetry
  tag new_tag ingress.flowset.layout ingress.flowset.edge_ports ingress.acl.rules
  ingress.acl.ipv6_rules ingress.find_downstream.meters ingress.upstream.meters
  egress.find_link_end.meters egress.queue.mirrors received enqueued dequeued)

file(GLOB translator CONFIGURE_DEPENDS translate/*.py)
# Adds the class `name` to a library, from p4src/compiled/PROGRAM.json.
function(translate library program name)
  set(json ${PROJECT_SOURCE_DIR}/p4src/compiled/${program}.json)
  set(out ${PROJECT_BINARY_DIR}/generated/${program}_program)
  add_custom_command(
    OUTPUT ${out}.h ${out}.cc
    COMMAND Python::Interpreter -B -m translate ${json} ${name} ${out}
            --spare ${unusual} --spare ${telemetry} --defer digests flow_table
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${json} ${translator}
    COMMENT "Translating ${program}.json"
    VERBATIM)
  target_sources(${library} PRIVATE ${out}.h ${out}.cc)
endfunction()
translate(hopscope_switch switch SwitchProgram)
translate(hopscope_switch host HostProgram)
add_library(hopscope_hpcc_sim_switch STATIC EXCLUDE_FROM_ALL)
translate(hopscope_hpcc_sim_switch hpcc_sim HpccSimProgram)
target_link_libraries(hopscope_hpcc_sim_switch PUBLIC hopscope_switch)

find_package(Threads REQUIRED)
add_library(hopscope_live STATIC
  live/embedded_switch.cc live/kernel_queues.cc live/link_watch.cc live/live_program.cc
  live/offloads.cc live/packet_port.cc live/port_monitor.cc)
target_link_libraries(hopscope_live PUBLIC hopscope_switch Threads::Threads)
set_target_properties(hopscope_switch hopscope_live PROPERTIES CXX_VISIBILITY_PRESET hidden)
