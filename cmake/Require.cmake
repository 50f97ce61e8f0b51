# Makes the target `required::NAME`, or stops with the Debian package to install.
function(require_library name)
  cmake_parse_arguments(ARG "" "HEADER;LIBRARY;PACKAGE" "" ${ARGN})
  find_path(${name}_INCLUDE_DIR ${ARG_HEADER})
  find_library(${name}_LIBRARY ${ARG_LIBRARY})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "hopscope needs ${name}. On Debian: apt-get install ${ARG_PACKAGE}")
  endif()
  add_library(required::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(required::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()
