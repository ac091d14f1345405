add_executable(ilium_command
  batch.c generate.c help.c main.c problem.c report.c request.c solve.c terminal.c)
set_target_properties(ilium_command PROPERTIES OUTPUT_NAME ilium)
target_link_libraries(ilium_command PRIVATE ilium_core)
