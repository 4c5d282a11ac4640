cmake_minimum_required(VERSION 3.22)
project(sbx VERSION 0.1.0 DESCRIPTION "A sandboxed shell runner with an audit log" LANGUAGES C CXX)

option(SBX_WERROR "Treat compiler warnings as errors" OFF)
option(SBX_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(SBX_FUZZ "With SBX_SANITIZE and clang, also build the fuzzer" OFF)
option(BUILD_TESTING "Build the tests and benchmarks" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2")
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

if(SBX_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
    $<$<BOOL:${SBX_FUZZ}>:-fsanitize=fuzzer-no-link>)
  add_link_options(-fsanitize=address,undefined)
endif()

add_library(sbx_options INTERFACE)
target_include_directories(sbx_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(sbx_options INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  -fPIE -fstack-protector-strong -fstack-clash-protection -ffunction-sections -fdata-sections
  $<$<BOOL:${SBX_WERROR}>:-Werror>
  # GCC 12 sees overlaps and uninitialised values inside std::string and std::optional that are not there.
  # It also takes sources that are compiled together for headers. Later ones take any reference that a
  # function returns for one into its temporary arguments, and Asio's coroutine frames for mismatched.
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-subobject-linkage;-Wno-maybe-uninitialized>"
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-reference;-Wno-mismatched-new-delete>")

# Most of a file's build time goes to library headers, so those of one directory are compiled several at a time.
function(sbx_compile_together target)
  if(DEFINED CMAKE_UNITY_BUILD)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(RELATIVE_PATH directory BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER "${directory}" group)
    list(APPEND earlier_${group} ${source})
    list(LENGTH earlier_${group} count)
    math(EXPR batch "(${count} - 1) / 10")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group}_${batch})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

add_library(sbx_linking INTERFACE)
target_link_options(sbx_linking INTERFACE -pie LINKER:--gc-sections,--as-needed,-z,relro,-z,now,-z,noexecstack)
include(CheckLinkerFlag)
include(CheckSymbolExists)
# A shared C++ library would bring a second runtime.
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" SBX_HAS_STATIC_RUNTIME)
if(SBX_HAS_STATIC_RUNTIME AND NOT SBX_LINKS_SHARED)
  target_link_options(sbx_linking INTERFACE -static-libstdc++ -static-libgcc)
else()
  set(SBX_LINKS_SHARED ON)
endif()
check_symbol_exists(__libc_single_threaded sys/single_threaded.h SBX_LIBC_TELLS_OF_THREADS)
if(NOT SBX_LIBC_TELLS_OF_THREADS)
  target_sources(sbx_linking INTERFACE packaging/old_glibc.cpp)
endif()
# The linker writes these whether or not the loader can read them, which it can since glibc 2.36, as DT_RELR tells.
check_symbol_exists(DT_RELR elf.h SBX_LOADS_PACKED_RELOCATIONS)
check_linker_flag(CXX "LINKER:--fatal-warnings,-z,pack-relative-relocs" SBX_PACKS_RELOCATIONS)
if(SBX_LOADS_PACKED_RELOCATIONS AND SBX_PACKS_RELOCATIONS)
  target_link_options(sbx_linking INTERFACE LINKER:-z,pack-relative-relocs)
endif()

# One library for each top-level directory, holding all the sources below it.
function(sbx_layer directory)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|lazy_libm|gateway_program|gateway/[^/]*)\\.cpp$")
  add_library(sbx_${directory} STATIC ${sources})
  sbx_compile_together(sbx_${directory})
  target_link_libraries(sbx_${directory} PUBLIC sbx_options ${ARGN})
endfunction()

sbx_layer(core Boost::headers sbx::json sbx::sqlitecpp sbx::sodium sbx::re2 sbx::spdlog sbx::dtl pthread ${CMAKE_DL_LIBS})
sbx_layer(policy sbx_core sbx::toml sbx::yaml sbx::expat)
sbx_layer(backends sbx_core)
sbx_layer(cli sbx_policy sbx_backends sbx::cli11)
set_property(SOURCE cli/arguments/help.cpp PROPERTY COMPILE_DEFINITIONS SBX_VERSION="${PROJECT_VERSION}")

# What carries a sandbox's connections is a program of its own, which sbx holds as bytes.
file(GLOB gateway_sources CONFIGURE_DEPENDS core/gateway/*.cpp)
list(FILTER gateway_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(sbx_gateway STATIC ${gateway_sources})
sbx_compile_together(sbx_gateway)
target_link_libraries(sbx_gateway PUBLIC sbx_core sbx::openssl)
if(SBX_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Clang 14 cannot assemble coroutines with this check.
  target_compile_options(sbx_gateway PRIVATE -fno-sanitize=function)
endif()
add_executable(gateway core/gateway/main.cpp)
target_link_libraries(gateway PRIVATE sbx_gateway sbx_linking)
add_custom_command(OUTPUT generated/gateway
  COMMAND ${CMAKE_STRIP} -o generated/gateway $<TARGET_FILE:gateway> DEPENDS gateway)
add_library(sbx_gateway_program STATIC cli/gateway_program.cpp generated/gateway)
target_link_libraries(sbx_gateway_program PRIVATE sbx_options)
set_source_files_properties(cli/gateway_program.cpp PROPERTIES
  OBJECT_DEPENDS ${PROJECT_BINARY_DIR}/generated/gateway COMPILE_OPTIONS -Wa,-I${PROJECT_BINARY_DIR})
target_link_libraries(sbx_cli PUBLIC sbx_gateway_program)

add_executable(filter_compiler backends/filter_compiler/main.cpp core/base/text.cpp)
target_link_libraries(filter_compiler PRIVATE sbx_options sbx_linking sbx::seccomp)
# libseccomp leaks, which would stop a sanitized build.
add_custom_command(OUTPUT generated/seccomp_programs.hpp
  COMMAND ${CMAKE_COMMAND} -E env ASAN_OPTIONS=detect_leaks=0
    ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:filter_compiler> generated/seccomp_programs.hpp
  DEPENDS filter_compiler)
add_custom_target(generated_headers DEPENDS generated/seccomp_programs.hpp)
add_dependencies(sbx_core generated_headers)
target_include_directories(sbx_core PRIVATE ${PROJECT_BINARY_DIR}/generated)

file(READ completions/sbx.bash bash_completion)
file(READ completions/_sbx zsh_completion)
file(READ completions/sbx.fish fish_completion)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS completions/sbx.bash completions/_sbx completions/sbx.fish)
configure_file(cmake/completion_scripts.hpp.in generated/completion_scripts.hpp @ONLY)
foreach(kind html css js)
  file(READ cli/commands/audit/page/report.${kind} report_${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cli/commands/audit/page/report.${kind})
endforeach()
configure_file(cmake/report_page.hpp.in generated/report_page.hpp @ONLY)
target_include_directories(sbx_cli PRIVATE ${PROJECT_BINARY_DIR}/generated)

add_executable(sbx cli/main.cpp $<$<NOT:$<BOOL:${SBX_LINKS_SHARED}>>:cli/lazy_libm.cpp>)
target_link_libraries(sbx PRIVATE sbx_cli sbx_linking)

include(packaging/Install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
