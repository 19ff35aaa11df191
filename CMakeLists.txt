cmake_minimum_required(VERSION 3.25)
project(plimsoll VERSION 0.1.0 LANGUAGES CXX)

option(PLIMSOLL_TESTS "Build the tests" ON)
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
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -fstack-protector-strong)
if(PLIMSOLL_SANITIZE)
  add_compile_options(-fsanitize=${PLIMSOLL_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${PLIMSOLL_SANITIZE})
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
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)

# Each folder is one library, and links only the folders that it may include.
function(plimsoll_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(plimsoll_${name} STATIC ${sources})
  target_include_directories(plimsoll_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(plimsoll_${name} ${ARGN})
endfunction()

plimsoll_folder(support PUBLIC fmt::fmt tl::expected absl::flat_hash_map absl::flat_hash_set absl::node_hash_map
                        PRIVATE absl::strings absl::time yaml-cpp)
# g++ 12 takes the inactive alternatives of a moved std::variant for uninitialised values.
set_source_files_properties(support/json.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
plimsoll_folder(net PUBLIC plimsoll_support Threads::Threads PRIVATE Boost::headers CURL::libcurl)
plimsoll_folder(kube PUBLIC plimsoll_net)
target_include_directories(plimsoll_kube SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
plimsoll_folder(scaling PUBLIC plimsoll_support PRIVATE PkgConfig::RE2)
plimsoll_folder(informers PUBLIC plimsoll_kube plimsoll_scaling)
plimsoll_folder(cloud PUBLIC plimsoll_informers PRIVATE absl::time OpenSSL::Crypto)
plimsoll_folder(controller PUBLIC plimsoll_cloud PRIVATE prometheus-cpp::core)
plimsoll_folder(cmd PUBLIC plimsoll_controller PRIVATE Boost::program_options)
target_compile_definitions(plimsoll_cmd PUBLIC PLIMSOLL_VERSION="${PROJECT_VERSION}")

add_executable(plimsoll cmd/main.cpp)
target_link_libraries(plimsoll PRIVATE plimsoll_cmd)

if(PLIMSOLL_TESTS)
  add_subdirectory(test)
endif()
