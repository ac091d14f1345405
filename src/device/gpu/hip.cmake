# The GPU module for AMD cards, by hipcc. It takes the place of CUDA's, or where that is built too,
# lies in a folder of its own.
find_program(ILIUM_HIPCC hipcc PATHS /opt/rocm/bin REQUIRED)
string(REPLACE "," ";" hip_cards "${ILIUM_HIP}")
list(TRANSFORM hip_cards PREPEND --offload-arch=)
list(GET hip_cards 0 first_card)
set(hipcc ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${ILIUM_HIPCC})

ilium_gpu_sources(ilium_gpu_hip hip)
set(hip_objects "")
foreach(source ${sources})
  get_filename_component(name ${source} NAME)
  if(NOT ILIUM_HIP_CHECK)
    set(flags ${hip_cards} -O2)
  elseif(name MATCHES "float|Complex") # the host's pass instantiates the kernels, and emits none
    set(flags ${hip_cards} --cuda-host-only -O0)
  elseif(name MATCHES "hip_(module|double)")
    set(flags ${hip_cards} -O1)
  else() # no source depends on the card
    set(flags ${first_card} -O1)
  endif()
  add_custom_command(OUTPUT ${source}.o
    COMMAND ${hipcc} ${flags} -std=c++17 -fPIC -fvisibility=hidden $<$<BOOL:${ILIUM_WERROR}>:-Werror>
            -Wno-unused-command-line-argument -Wno-pass-failed -Wno-cuda-compat
            -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
            -MD -MF ${source}.d -c ${source} -o ${source}.o
    DEPENDS ${source} DEPFILE ${source}.d COMMENT "Compiling ${name}" COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND hip_objects ${source}.o)
endforeach()

set(hip_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(hip_link_flags -shared -Wl,--no-undefined)
if(ILIUM_HIP_CHECK) # it lacks kernels, so it lies where nothing loads it
  set(hip_folder ${CMAKE_CURRENT_BINARY_DIR})
  list(APPEND hip_link_flags -Wl,--defsym=__hip_fatbin=0)
elseif(TARGET ilium_gpu)
  string(APPEND hip_folder /hip)
endif()
set(hip_module ${hip_folder}/libilium_gpu.so.${PROJECT_VERSION})
file(MAKE_DIRECTORY ${hip_folder})
add_custom_command(OUTPUT ${hip_module}
  COMMAND ${hipcc} ${hip_cards} ${hip_link_flags} ${hip_objects} -o ${hip_module}
  DEPENDS ${hip_objects} VERBATIM)
add_custom_target(ilium_gpu_hip ALL DEPENDS ${hip_module})
if(NOT TARGET ilium_gpu AND NOT ILIUM_HIP_CHECK)
  install(FILES ${hip_module} DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
