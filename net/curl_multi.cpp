#include "net/curl_multi.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <system_error>

namespace plimsoll::net {

CurlMulti::CurlMulti()
    : poller_(epoll_create1(EPOLL_CLOEXEC)), alarm_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)), multi_(curl_multi_init()) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = alarm_}};
  if (epoll_ctl(poller_, EPOLL_CTL_ADD, alarm_, &event) != 0 || multi_ == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot set up the HTTP client");
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, follow_socket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, set_timer);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
}

CurlMulti::~CurlMulti() {
  curl_multi_cleanup(multi_);
  close(alarm_);
  close(poller_);
}

void CurlMulti::wake() const { eventfd_write(alarm_, 1); }

void CurlMulti::work(Clock::time_point deadline) {
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(std::min(deadline, timer_) - Clock::now());
  std::array<epoll_event, 64> events{};
  const int ready = epoll_wait(poller_, events.data(), events.size(),
                               static_cast<int>(std::clamp<int64_t>(wait.count(), 0, INT32_MAX)));
  int running = 0;
  for (const epoll_event& event : std::span(events).first(static_cast<size_t>(std::max(ready, 0)))) {
    if (event.data.fd == alarm_) {
      eventfd_t count = 0;
      eventfd_read(alarm_, &count);
      continue;
    }
    // A socket in error counts as readable, so that the read says what is wrong.
    const int readable = (event.events & (EPOLLIN | EPOLLERR | EPOLLHUP)) != 0 ? CURL_CSELECT_IN : 0;
    const int writable = (event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0;
    curl_multi_socket_action(multi_, event.data.fd, readable + writable, &running);
  }
  if (Clock::now() < timer_) return;
  curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
  // libcurl does not report a timer that it takes to be unchanged.
  long milliseconds = -1;
  curl_multi_timeout(multi_, &milliseconds);
  set_timer(multi_, milliseconds, this);
}

int CurlMulti::follow_socket(CURL* /*easy*/, curl_socket_t socket, int wanted, void* context,
                             void* /*socket_context*/) {
  const int poller = static_cast<CurlMulti*>(context)->poller_;
  epoll_event event{.data = {.fd = socket}};
  if (wanted == CURL_POLL_IN || wanted == CURL_POLL_INOUT) event.events |= EPOLLIN;
  if (wanted == CURL_POLL_OUT || wanted == CURL_POLL_INOUT) event.events |= EPOLLOUT;
  if (event.events == 0) {
    epoll_ctl(poller, EPOLL_CTL_DEL, socket, nullptr);
  } else if (epoll_ctl(poller, EPOLL_CTL_MOD, socket, &event) != 0) {
    // Should this fail too, the transfer's own time limit ends it.
    epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event);
  }
  return 0;
}

int CurlMulti::set_timer(CURLM* /*multi*/, long milliseconds, void* context) {
  static_cast<CurlMulti*>(context)->timer_ =
      milliseconds < 0 ? Clock::time_point::max() : Clock::now() + std::chrono::milliseconds(milliseconds);
  return 0;
}

}  // namespace plimsoll::net
