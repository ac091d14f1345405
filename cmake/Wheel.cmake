# What a Python wheel holds beside python/ilium. A wheel has no symbolic links, so the library has
# one plain name.
set_property(TARGET ilium PROPERTY VERSION)
set_property(TARGET ilium PROPERTY SOVERSION)
set_property(TARGET ilium PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS ilium LIBRARY DESTINATION ilium COMPONENT wheel)
if(TARGET ilium_gpu)
  install(TARGETS ilium_gpu LIBRARY DESTINATION ilium COMPONENT wheel)
endif()
