foreach(name decimal market boeing write)
  ilium_test(files_${name} ${name}.c scratch.c)
endforeach()
