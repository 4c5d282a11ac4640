sbx_header_library(doctest doctest/doctest.h)

# Tests spend their time in sbx and the kernel, so optimising them would only slow the build.
add_compile_options(-O0 -U_FORTIFY_SOURCE -fPIE)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
# The benchmarks have a main of their own.
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(test_support PUBLIC sbx_core sbx::doctest util)
target_compile_definitions(test_support PRIVATE
  SBX_BINARY="$<TARGET_FILE:sbx>" SBX_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

function(sbx_test_suite directory)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  if(sources)
    add_executable(${directory}_tests ${sources})
    target_link_libraries(${directory}_tests PRIVATE test_support sbx_linking ${ARGN})
    sbx_compile_together(${directory}_tests)
    add_dependencies(${directory}_tests sbx)
    add_test(NAME ${directory} COMMAND ${directory}_tests)
    set_tests_properties(${directory} PROPERTIES TIMEOUT 1800)
  endif()
endfunction()

sbx_test_suite(unit sbx_cli sbx_gateway)
target_sources(unit_tests PRIVATE fuzz/targets.cpp)
sbx_test_suite(cli sbx_cli)
sbx_test_suite(conformance)

target_sources(conformance_tests PRIVATE old_kernel/cgroup_test.cpp old_kernel/fallbacks_test.cpp)
foreach(engine firejail docker podman)
  add_test(NAME ${engine} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/engines/with ${engine} $<TARGET_FILE:conformance_tests>)
  set_tests_properties(${engine} PROPERTIES COST 100 TIMEOUT 1800 SKIP_RETURN_CODE 77)
endforeach()
add_test(NAME in_docker COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/engines/with docker
  ${CMAKE_CURRENT_SOURCE_DIR}/engines/in_docker $<TARGET_FILE:sbx> $<TARGET_FILE:conformance_tests>)
set_tests_properties(in_docker PROPERTIES TIMEOUT 1800 SKIP_RETURN_CODE 77)

add_test(NAME old_kernel COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/old_kernel/run
  ${PROJECT_BINARY_DIR}/old_kernel $<TARGET_FILE:sbx> $<TARGET_FILE:conformance_tests>)
set_tests_properties(old_kernel PROPERTIES TIMEOUT 1800 SKIP_RETURN_CODE 77)
# The longest start first.
set_tests_properties(conformance PROPERTIES COST 200 TIMEOUT 2400)
set_tests_properties(in_docker old_kernel PROPERTIES COST 50)

function(sbx_node_suite name)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/node_suite
    ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${PROJECT_BINARY_DIR}/${name} $<TARGET_FILE:sbx> ${ARGN})
endfunction()
sbx_node_suite(mcp)
sbx_node_suite(report chromium)
set_tests_properties(mcp report PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)

add_test(NAME agents COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/agents/run $<TARGET_FILE:sbx> claude codex)
set_tests_properties(agents PROPERTIES TIMEOUT 1200 SKIP_RETURN_CODE 77)

add_test(NAME released COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/released/run $<TARGET_FILE:sbx>)
set_tests_properties(released PROPERTIES TIMEOUT 600)

add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/run ${PROJECT_BINARY_DIR}
  $<$<NOT:$<BOOL:${SBX_LINKS_SHARED}>>:static>)
set_tests_properties(install PROPERTIES TIMEOUT 1800)
add_test(NAME dockerfile COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/engines/with docker
  ${CMAKE_CURRENT_SOURCE_DIR}/install/dockerfile ${PROJECT_BINARY_DIR})
add_test(NAME workflows COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/workflows ${PROJECT_BINARY_DIR}/actionlint)
add_test(NAME packages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/packages)
set_tests_properties(dockerfile workflows packages PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)

if(SBX_FUZZ)
  add_executable(fuzzer fuzz/main.cpp fuzz/targets.cpp)
  target_link_libraries(fuzzer PRIVATE sbx_cli sbx_gateway)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
add_executable(bench ${bench_sources})
target_link_libraries(bench PRIVATE test_support)
sbx_compile_together(bench)
add_dependencies(bench sbx)
