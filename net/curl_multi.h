// Drives libcurl's transfers from their sockets' events.
//
// libcurl's simpler loop looks at every transfer each time that one has data. With a score of quiet watches beside a
// large download, that costs more than the download.
#pragma once

#include <curl/curl.h>

#include <chrono>

namespace plimsoll::net {

class CurlMulti {
 public:
  using Clock = std::chrono::steady_clock;

  CurlMulti();
  CurlMulti(const CurlMulti&) = delete;
  CurlMulti& operator=(const CurlMulti&) = delete;
  ~CurlMulti();

  CURLM* get() const { return multi_; }
  // Waits for a socket, libcurl's timer, wake() or the deadline, and lets libcurl do what is due.
  void work(Clock::time_point deadline);
  // From any thread.
  void wake() const;

 private:
  static int follow_socket(CURL* easy, curl_socket_t socket, int wanted, void* context, void* socket_context);
  static int set_timer(CURLM* multi, long milliseconds, void* context);

  int poller_;
  int alarm_;
  CURLM* multi_;
  Clock::time_point timer_ = Clock::time_point::max();
};

}  // namespace plimsoll::net
