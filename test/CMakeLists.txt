add_executable(feasible_nodes differential/feasible_nodes.cpp)
target_link_libraries(feasible_nodes PRIVATE plimsoll_informers)

file(GLOB simulation_sources CONFIGURE_DEPENDS sim/*.cpp)
add_executable(simulate ${simulation_sources})
target_link_libraries(simulate PRIVATE plimsoll_controller OpenSSL::Crypto)
plimsoll_unity(simulate)

target_precompile_headers(simulate REUSE_FROM plimsoll_support)

add_executable(time_planner bench/planner.cpp unit/scene.cpp)
target_link_libraries(time_planner PRIVATE plimsoll_scaling)
target_precompile_headers(time_planner REUSE_FROM plimsoll_support)

# It links only with clang; see hack/fuzz.
add_executable(fuzz EXCLUDE_FROM_ALL fuzz/parsers.cpp)
target_link_libraries(fuzz PRIVATE plimsoll_informers -fsanitize=fuzzer)

find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE plimsoll_cmd rapidcheck
                      $<IF:$<VERSION_LESS:${Catch2_VERSION},3>,Catch2::Catch2,Catch2::Catch2WithMain>)
# Optimising the test bodies would cost more time than running them.
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE PLIMSOLL_SOURCE="${PROJECT_SOURCE_DIR}")
plimsoll_unity(unit_tests)
# Catch2's own main() must be the first to include its header.
set_source_files_properties(unit/testing.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
