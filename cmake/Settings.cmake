# Language levels, warnings and output folders for every target.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The GPU module is found beside the library, or in ../lib from a program.
set(CMAKE_BUILD_RPATH "$ORIGIN;$ORIGIN/../lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-fno-math-errno>"
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wvla>"
  # Without it GCC calls a library function for each complex product.
  "$<$<COMPILE_LANG_AND_ID:C,GNU>:-fcx-fortran-rules>")
if(ILIUM_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>")
endif()
if(ILIUM_SANITIZE)
  add_compile_options(-fsanitize=${ILIUM_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ILIUM_SANITIZE})
endif()

# For unrolled kernels. AddressSanitizer checks the very accesses that the first two would, and the
# last keeps their sums out of registers.
set(kernel_sanitizing "")
if(ILIUM_SANITIZE MATCHES address)
  set(kernel_sanitizing -fno-sanitize=pointer-overflow,object-size
                        -fno-sanitize-address-use-after-scope)
endif()
