# Everything but libc is linked statically or used header-only: loading these as shared libraries
# takes longer than setting up the sandbox.

function(sbx_static_library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_ARCHIVE NAMES lib${name}.a ${name} REQUIRED)
  add_library(sbx::${name} UNKNOWN IMPORTED)
  set_target_properties(sbx::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_ARCHIVE}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

sbx_static_library(seccomp seccomp.h)
sbx_static_library(sodium sodium.h)
sbx_static_library(re2 re2/re2.h)

find_library(SQLite3_LIBRARY NAMES libsqlite3.a sqlite3 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

find_path(dtl_INCLUDE_DIR dtl/dtl.hpp REQUIRED)
add_library(sbx::dtl INTERFACE IMPORTED)
target_include_directories(sbx::dtl INTERFACE ${dtl_INCLUDE_DIR})

set(OPENSSL_USE_STATIC_LIBS TRUE)
find_package(OpenSSL 3 REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)

find_package(spdlog REQUIRED)
find_package(fmt REQUIRED)
add_library(sbx::spdlog INTERFACE IMPORTED)
target_include_directories(sbx::spdlog INTERFACE $<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(sbx::spdlog INTERFACE SPDLOG_FMT_EXTERNAL)
target_link_libraries(sbx::spdlog INTERFACE fmt::fmt-header-only)

find_package(tomlplusplus REQUIRED)
add_library(sbx::toml INTERFACE IMPORTED)
target_include_directories(sbx::toml INTERFACE
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(sbx::toml INTERFACE TOML_HEADER_ONLY=1)
