ilium_sources(backend.c executor.c factorization.c inversion.c parallel.c replay.c tuning.c)
ilium_typed_sources(assemble.c dense.c diagonal.c entries.c indefinite.c inverse.c moves.c
                    operations.c residual.c small.c substitute.c sweep.c update.c vectors.c)
add_subdirectory(blocks)
add_subdirectory(blr)

# The kernels compile once for each type and each instruction set. CMake keeps flags by file, so
# each set gets files of its own that only include the real ones.
set(instruction_sets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND instruction_sets avx2 avx512)
endif()
set(avx2_flags -mavx2 -mfma)
set(avx512_flags -mavx512f -mavx512dq -mavx512vl -mfma)

foreach(set ${instruction_sets})
  foreach(kernel columns product residual_rows)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${kernel}_${set}.c)
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"device/cpu/${kernel}.c\" /* NOLINT */\n")
    set_source_files_properties(${wrapper} TARGET_DIRECTORY ilium_d PROPERTIES
      COMPILE_DEFINITIONS ILIUM_INSTRUCTIONS_${set}
      COMPILE_OPTIONS "-ffp-contract=fast;${${set}_flags};${kernel_sanitizing}")
    ilium_typed_sources(${wrapper})
  endforeach()
endforeach()
