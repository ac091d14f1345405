# Builds the GPU module from one source: by nvcc where CUDA is found, and for the tests, by the host's
# C++ compiler against the emulator. Both have one file name, so the loader's path chooses.
set(gpu_scalars "double" "float" "Complex<double>" "Complex<float>")

function(ilium_gpu_module target extension folder)
  set(sources "")
  foreach(unit module memory overflow precision blocks/launches ${gpu_scalars})
    string(MAKE_C_IDENTIFIER ${unit} name)
    set(text "#include \"backend/gpu/${unit}.cu\"")
    if(unit IN_LIST gpu_scalars)
      set(text "#define ILIUM_SCALAR ${unit}\n#include \"backend/gpu/typed.cu\"")
    endif()
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}_${name}.${extension})
    file(CONFIGURE OUTPUT ${source} CONTENT "${text} // NOLINT(bugprone-suspicious-include)\n")
    list(APPEND sources ${source})
  endforeach()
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
  # Turing, Ampere and Ada, Hopper, and by its PTX every later card.
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "The cards to compile for")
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

if(ILIUM_TESTS)
  enable_language(CXX)
  ilium_gpu_module(ilium_gpu_emulated cpp ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulator)
  target_link_libraries(ilium_gpu_emulated PRIVATE ilium_emulator)
  target_compile_options(ilium_gpu_emulated PRIVATE
    -O1 -fno-strict-aliasing -Wno-unknown-pragmas -Wno-shadow
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()
