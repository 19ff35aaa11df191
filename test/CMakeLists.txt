add_executable(feasible_nodes differential/feasible_nodes.cpp)
target_link_libraries(feasible_nodes PRIVATE plimsoll_informers)
target_precompile_headers(feasible_nodes REUSE_FROM plimsoll_support)

file(GLOB_RECURSE simulation_sources CONFIGURE_DEPENDS sim/*.cpp)
add_executable(simulate ${simulation_sources})
target_link_libraries(simulate PRIVATE plimsoll_controller OpenSSL::Crypto)
target_include_directories(simulate SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
# For a few hundred seeds, optimising the played world any further would cost more time than it saves.
target_compile_options(simulate PRIVATE $<$<CONFIG:Release>:-Og>)
plimsoll_unity(simulate)
target_precompile_headers(simulate REUSE_FROM plimsoll_support)

add_executable(time_planner bench/planner.cpp unit/scene.cpp)
target_link_libraries(time_planner PRIVATE plimsoll_scaling)
target_precompile_headers(time_planner REUSE_FROM plimsoll_support)

# It links only with clang; see hack/fuzz.
add_executable(fuzz EXCLUDE_FROM_ALL fuzz/parsers.cpp)
target_link_libraries(fuzz PRIVATE plimsoll_cloud -fsanitize=fuzzer)

find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE plimsoll_cmd rapidcheck
                      $<IF:$<VERSION_LESS:${Catch2_VERSION},3>,Catch2::Catch2,Catch2::Catch2WithMain>)
# Optimising the test bodies would cost more time than running them.
target_compile_options(unit_tests PRIVATE -O0)
if(PLIMSOLL_SANITIZE MATCHES address)
  # For the same reason, ASan's checks in them are calls and not inline code.
  target_compile_options(unit_tests PRIVATE
                         $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
endif()
target_compile_definitions(unit_tests PRIVATE PLIMSOLL_SOURCE="${PROJECT_SOURCE_DIR}")
plimsoll_unity(unit_tests)
if(NOT PLIMSOLL_UNITY STREQUAL library)  # A single unit would gain nothing.
  target_precompile_headers(unit_tests PRIVATE ${common_headers} unit/testing.h)
endif()
# Catch2's own main() must be the first to include its header.
set_source_files_properties(unit/testing.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)

# Two types of one name are undefined behaviour, which neither the compiler nor the linker sees until their headers meet.
# Here they all do. For a type in a source file, clang-tidy demands an anonymous namespace.
get_property(patterns GLOBAL PROPERTY PLIMSOLL_HEADERS)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${patterns} *.h)
list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
string(JOIN "" includes ${headers})
file(CONFIGURE OUTPUT all_headers.cpp CONTENT "${includes}")
add_library(all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp)
target_link_libraries(all_headers PRIVATE plimsoll_cmd)
target_precompile_headers(all_headers REUSE_FROM plimsoll_support)
set_target_properties(all_headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
