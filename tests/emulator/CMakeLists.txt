enable_language(CXX)

add_library(ilium_emulator STATIC emulator.cpp fiber.cpp runtime.cpp)
target_include_directories(ilium_emulator PUBLIC .)
target_compile_definitions(ilium_emulator PUBLIC ILIUM_EMULATOR)
target_link_libraries(ilium_emulator PUBLIC Threads::Threads)

# Kernels say `#pragma unroll`, and read shared memory through more than one type.
target_compile_options(ilium_emulator PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:-Wno-unknown-pragmas;-fno-strict-aliasing>"
  $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-pass-failed>)

# Kernels keep reading threadIdx, which in a loaded module would cost a call each time.
target_compile_options(ilium_emulator PUBLIC -ftls-model=initial-exec)

add_executable(test_emulator test_emulator.cpp)
target_link_libraries(test_emulator PRIVATE ilium_emulator PkgConfig::cmocka)
add_test(NAME emulator COMMAND test_emulator)
