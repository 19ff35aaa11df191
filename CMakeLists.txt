cmake_minimum_required(VERSION 3.25)
project(plimsoll VERSION 0.1.0 DESCRIPTION "Keeps a Kubernetes cluster the right size" LANGUAGES CXX)

option(PLIMSOLL_TESTS "Build the tests" ON)
set(PLIMSOLL_UNITY library CACHE STRING "What is compiled as one unit: a library, a directory or a file")
set(PLIMSOLL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_SANITIZED "-Og -g1")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Designated initialisers leave out fields on purpose, and those get their defaults.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -fstack-protector-strong -pthread)
# g++ otherwise spends a tenth of its time collecting garbage.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=786432>)
if(PLIMSOLL_SANITIZE)
  add_compile_options(-fsanitize=${PLIMSOLL_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${PLIMSOLL_SANITIZE})
endif()
if(PLIMSOLL_SANITIZE MATCHES thread)
  # Asio uses fences, which TSan does not model. That can only add reports, never hide one.
  set_source_files_properties(net/event_loop.cpp net/listener.cpp PROPERTIES COMPILE_OPTIONS -Wno-tsan)
endif()

find_package(absl REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS program_options)
find_package(CURL 7.84 REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(RapidJSON REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)

# The files of a library instantiate much the same templates, and doing that once saves most of the build.
function(plimsoll_unity target)
  if(PLIMSOLL_UNITY STREQUAL file)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    if(PLIMSOLL_UNITY STREQUAL directory)
      cmake_path(GET path PARENT_PATH group)
    elseif(path MATCHES "^scaling/up/")  # The largest library is two units, so that it takes two cores.
      set(group scaling/up)
    else()
      set(group ${target})
    endif()
    string(MAKE_C_IDENTIFIER ${group} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # g++ takes such a unit's files for headers, and then objects to each coroutine that holds a lambda.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# Each folder is one library, and links only the folders that it may include.
function(plimsoll_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(plimsoll_${name} STATIC ${sources})
  target_include_directories(plimsoll_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(plimsoll_${name} ${ARGN})
  plimsoll_unity(plimsoll_${name})
  set_property(GLOBAL APPEND PROPERTY PLIMSOLL_HEADERS ${PROJECT_SOURCE_DIR}/${name}/*.h)
  if(NOT name STREQUAL support)
    target_precompile_headers(plimsoll_${name} REUSE_FROM plimsoll_support)
  endif()
endfunction()

plimsoll_folder(support PUBLIC fmt::fmt tl::expected absl::flat_hash_map absl::flat_hash_set absl::node_hash_map
                               absl::inlined_vector
                        PRIVATE absl::strings absl::time yaml-cpp ZLIB::ZLIB)
# Nearly every file includes these, and parsing them is a good part of the build.
set(common_headers <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <algorithm> <chrono> <coroutine>
                   <deque> <fmt/format.h> <functional> <list> <map> <memory> <ranges> <set> <span> <tl/expected.hpp>
                   <variant>)
target_precompile_headers(plimsoll_support PRIVATE ${common_headers})
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ 12 takes the inactive alternatives of a moved std::variant for uninitialised values.
  set_source_files_properties(support/json.cpp PROPERTIES COMPILE_OPTIONS -Wno-maybe-uninitialized)
else()
  # RapidJSON 1.1 finds its empty stack full by adding to a null pointer, which clang's UBSan reports.
  set_source_files_properties(support/json.cpp support/text.cpp PROPERTIES COMPILE_OPTIONS
                              -fno-sanitize=pointer-overflow)
endif()
plimsoll_folder(net PUBLIC plimsoll_support Threads::Threads PRIVATE Boost::headers CURL::libcurl)
plimsoll_folder(kube PUBLIC plimsoll_net)
target_include_directories(plimsoll_kube SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
plimsoll_folder(scaling PUBLIC plimsoll_support PRIVATE PkgConfig::RE2)
plimsoll_folder(informers PUBLIC plimsoll_kube plimsoll_scaling)
plimsoll_folder(cloud PUBLIC plimsoll_informers PRIVATE absl::time OpenSSL::Crypto)
plimsoll_folder(controller PUBLIC plimsoll_cloud PRIVATE prometheus-cpp::core)
plimsoll_folder(inspect PUBLIC plimsoll_controller)
plimsoll_folder(cmd PUBLIC plimsoll_inspect PRIVATE Boost::program_options)
target_compile_definitions(plimsoll_cmd PUBLIC PLIMSOLL_VERSION="${PROJECT_VERSION}")

add_executable(plimsoll cmd/main.cpp)
target_link_libraries(plimsoll PRIVATE plimsoll_cmd)
target_precompile_headers(plimsoll REUSE_FROM plimsoll_support)

include(GNUInstallDirs)
install(TARGETS plimsoll)
# The name that it is started under chooses what it does; see cmd/invocation.h.
foreach(name cluster-autoscaler cluster-proportional-autoscaler kubectl-plimsoll kubectl_complete-plimsoll)
  file(CREATE_LINK plimsoll ${PROJECT_BINARY_DIR}/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${name} TYPE BIN)
endforeach()
install(FILES README.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY charts deploy docs examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Plimsoll developers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)

if(PLIMSOLL_TESTS)
  add_subdirectory(test)
endif()
