# The GPU module in SYCL, by Intel's DPC++. It lies in a folder of its own, and is not installed.
find_program(sycl_compiler ${ILIUM_SYCL} NO_CACHE REQUIRED)
get_filename_component(sycl_libraries ${sycl_compiler}/../../lib ABSOLUTE)
set(ILIUM_SYCL_LIBRARIES ${sycl_libraries} CACHE INTERNAL "Where SYCL's runtime is")

# Intel's OpenCL runtime for CPUs takes minutes over the optimized kernel of the factorization.
set(ILIUM_SYCL_FLAGS -O0 CACHE STRING "More flags for SYCL's compiler, as a list")

# icpx would otherwise reorder sums and assume that there are no NaNs. A kernel is compiled for the
# device at its first launch, so each has an image of its own.
set(sycl ${sycl_compiler} -fsycl -fp-model=precise -fsycl-device-code-split=per_kernel
  ${ILIUM_SYCL_FLAGS})

ilium_gpu_sources(ilium_gpu_sycl cpp)
set(sycl_objects "")
foreach(source ${sources})
  get_filename_component(name ${source} NAME)
  add_custom_command(OUTPUT ${source}.o
    COMMAND ${sycl} -std=c++17 -fPIC -fvisibility=hidden -fno-strict-aliasing -Wno-pass-failed
            $<$<BOOL:${ILIUM_WERROR}>:-Werror>
            -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
            -MD -MF ${source}.d -c ${source} -o ${source}.o
    DEPENDS ${source} DEPFILE ${source}.d COMMENT "Compiling ${name}" COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND sycl_objects ${source}.o)
endforeach()

set(sycl_module ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sycl/libilium_gpu.so.${PROJECT_VERSION})
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sycl)
add_custom_command(OUTPUT ${sycl_module}
  COMMAND ${sycl} -shared -Wl,--no-undefined -Wl,-rpath,${sycl_libraries} ${sycl_objects}
          -o ${sycl_module}
  DEPENDS ${sycl_objects} VERBATIM)
add_custom_target(ilium_gpu_sycl ALL DEPENDS ${sycl_module})
