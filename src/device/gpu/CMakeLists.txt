# Builds the GPU module from one source: by nvcc where CUDA is found, and for the tests, by the host's
# C++ compiler against the emulator. Both have one file name, so the loader's path chooses.
set(gpu_scalars "double" "float" "Complex<double>" "Complex<float>")

# Sets `sources` to a file for each unit of compilation.
function(ilium_gpu_sources target extension)
  set(sources "")
  foreach(unit module memory moves blocks/launches inverse/launches ${gpu_scalars})
    string(MAKE_C_IDENTIFIER ${unit} name)
    set(text "#include \"device/gpu/${unit}.cu\"")
    if(unit IN_LIST gpu_scalars)
      set(text "#define ILIUM_SCALAR ${unit}\n#include \"device/gpu/typed.cu\"")
    endif()
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}_${name}.${extension})
    file(CONFIGURE OUTPUT ${source} CONTENT "${text} // NOLINT(bugprone-suspicious-include)\n")
    list(APPEND sources ${source})
    if(unit IN_LIST gpu_scalars)
      string(REPLACE device/gpu device/gpu/blr text "${text}")
      set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}_blr_${name}.${extension})
      file(CONFIGURE OUTPUT ${source} CONTENT "${text} // NOLINT(bugprone-suspicious-include)\n")
      list(APPEND sources ${source})
    endif()
  endforeach()
  set(sources ${sources} PARENT_SCOPE)
endfunction()

function(ilium_gpu_module target extension folder)
  ilium_gpu_sources(${target} ${extension})
  add_library(${target} MODULE ${sources})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ilium_gpu SUFFIX .so.${PROJECT_VERSION} LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

if(ILIUM_GPU AND NOT ILIUM_SANITIZE)
  include(CheckLanguage)
  find_program(CMAKE_CUDA_COMPILER nvcc PATHS /usr/local/cuda/bin)
  check_language(CUDA)
endif()

if(ILIUM_GPU AND NOT ILIUM_SANITIZE AND CMAKE_CUDA_COMPILER)
  # Turing, Ampere and Ada, and Hopper. Later cards compile Ampere's PTX, which does not count on TF32.
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80;90-real" CACHE STRING "The cards to compile for")
  enable_language(CUDA)
  ilium_gpu_module(ilium_gpu cu ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  set_target_properties(ilium_gpu PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)
  target_link_options(ilium_gpu PRIVATE LINKER:--exclude-libs,ALL)
  if(ILIUM_WERROR)
    target_compile_options(ilium_gpu PRIVATE --Werror=all-warnings)
  endif()
else()
  message(STATUS "Building without the GPU module")
endif()

if(ILIUM_HIP)
  include(hip.cmake)
endif()

if(ILIUM_SYCL)
  include(sycl.cmake)
endif()

if(ILIUM_TESTS)
  enable_language(CXX)
  ilium_gpu_module(ilium_gpu_emulated cpp ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulator)
  ilium_gpu_module(ilium_gpu_wavefronts cpp ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/wavefronts)
  target_compile_definitions(ilium_gpu_wavefronts PRIVATE ILIUM_EMULATE_WAVEFRONTS)
  foreach(module ilium_gpu_emulated ilium_gpu_wavefronts)
    target_link_libraries(${module} PRIVATE ilium_emulator)
    target_compile_options(${module} PRIVATE
      -O1 -fno-strict-aliasing -Wno-unknown-pragmas -Wno-shadow ${kernel_sanitizing}
      $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  endforeach()
endif()
