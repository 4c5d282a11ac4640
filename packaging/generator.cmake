# Run by cpack for each kind of package.
if(CPACK_GENERATOR STREQUAL External)
  set(CPACK_PACKAGING_INSTALL_PREFIX /package)
endif()
