// A request to a simulated server, taken apart, and its reply.
#pragma once

#include <map>

#include "net/transport.h"
#include "support/json.h"

namespace plimsoll::sim {

// Names are unique within a resource, so the namespace is ignored.
struct Call {
  Call(const net::Request& request, Time now);

  Time sent;  // On the servers' clock.
  std::string method;
  std::string host;
  std::string path;
  std::string resource;
  std::string name;
  std::string subresource;
  std::string subname;
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  // Only a cloud's.
  Json body;
  std::string bytes;  // The body of a gRPC call.
  bool dry_run = false;

  bool is_for_cloud() const { return host != "api"; }
  bool is_write() const;
  std::string parameter(const std::string& key) const { return query.contains(key) ? query.at(key) : ""; }
  std::string header(const std::string& key) const { return headers.contains(key) ? headers.at(key) : ""; }
  bool selects(const Json& object) const;
};

struct Reply {
  int status = 200;
  std::string body;
  net::Headers headers;
};

Reply refusal(int status, const char* cause = "");
Reply cloud_refusal(int status, const char* code);

}  // namespace plimsoll::sim
