# Run by cpack. An npm package is a tarball of one directory, and npm links to its `bin` whatever that holds.
# The name has a capital, which no new package on the registry may, so `npm update` cannot put a stranger's in its place.
set(package ${CPACK_TEMPORARY_DIRECTORY}/package)
file(WRITE ${package}/package.json "{
  \"name\": \"sbx-Linux\",
  \"version\": \"${CPACK_PACKAGE_VERSION}\",
  \"description\": \"${CPACK_PACKAGE_DESCRIPTION_SUMMARY}\",
  \"license\": \"MIT\",
  \"private\": true,
  \"os\": [\"linux\"],
  \"cpu\": [\"${CPACK_NPM_CPU}\"],
  \"libc\": [\"glibc\"],
  \"bin\": {\"sbx\": \"bin/sbx\"}
}
")
set(CPACK_EXTERNAL_BUILT_PACKAGES ${CPACK_TOPLEVEL_DIRECTORY}/${CPACK_PACKAGE_FILE_NAME}.npm.tgz)
execute_process(COMMAND tar --owner=0 --group=0 -czf ${CPACK_EXTERNAL_BUILT_PACKAGES} package
  WORKING_DIRECTORY ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
