# The C code of the README and of the manual, cut from its page, and the programs in examples/.
function(ilium_cut_c page output)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${page})
  file(READ ${PROJECT_SOURCE_DIR}/${page} text)
  string(REGEX MATCH "```c\n([^`]*)```" block "${text}")
  file(CONFIGURE OUTPUT ${output} CONTENT "@CMAKE_MATCH_1@" @ONLY)
endfunction()

function(ilium_example name source expected_output)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE ilium::ilium m)
  add_test(NAME example_${name} COMMAND example_${name})
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION ${expected_output})
endfunction()

ilium_cut_c(README.md readme.c)
ilium_example(readme ${CMAKE_CURRENT_BINARY_DIR}/readme.c "^x = 1 2 3\n$")

ilium_cut_c(docs/batches.md batches.inc)
ilium_cut_c(docs/precision.md precision.inc)
ilium_test(docs_fragments fragments.c)
target_include_directories(test_docs_fragments PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The sine is an eigenvector, so each step divides it by 1 + dt π².
ilium_example(refactor ${PROJECT_SOURCE_DIR}/examples/refactor.c "step 7: 0.1539 in the middle")

# Without a load, each of 16 diodes adds the peak of 100 V, less the few tenths that it drops.
ilium_example(transient ${PROJECT_SOURCE_DIR}/examples/transient.c "1000 ms: 159[0-9] V")

ilium_example(block_lu ${PROJECT_SOURCE_DIR}/examples/block_lu.c "^planned: [^\n]*e-1[5-7]\nas ready: [^\n]*e-1[5-7]\n$")
target_link_libraries(example_block_lu PRIVATE OpenMP::OpenMP_C)
ilium_example(schur ${PROJECT_SOURCE_DIR}/examples/schur.c "^x = 1 2 3 4 5\n$")

add_test(NAME docs COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_docs.py)
