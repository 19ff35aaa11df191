#include "kube/traffic.h"

#include <algorithm>
#include <set>

namespace plimsoll::kube {

void Traffic::count(const std::string& method, int status) {
  const std::scoped_lock lock(mutex_);
  ++requests_[{method, status}];
}

void Traffic::count_call(std::string_view method, std::string_view code) {
  const std::scoped_lock lock(mutex_);
  ++calls_[{std::string(method), std::string(code)}];
}

Traffic::Calls Traffic::calls() const {
  const std::scoped_lock lock(mutex_);
  return calls_;
}

void Traffic::heard(const void* watch, const std::string& resource, Time now) {
  const std::scoped_lock lock(mutex_);
  watches_[watch] = {resource, now};
}

void Traffic::forget(const void* watch) {
  const std::scoped_lock lock(mutex_);
  watches_.erase(watch);
  problems_.erase(watch);
}

void Traffic::note_problem(const void* watch, std::optional<Problem> problem) {
  const std::scoped_lock lock(mutex_);
  problems_.erase(watch);
  if (problem) problems_.emplace(watch, std::move(*problem));
}

std::vector<Problem> Traffic::problems() const {
  const std::scoped_lock lock(mutex_);
  std::set<Problem> distinct;
  for (const auto& [watch, problem] : problems_) distinct.insert(problem);
  return {distinct.begin(), distinct.end()};
}

Traffic::Requests Traffic::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

std::map<std::string, Time> Traffic::last_heard() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, Time> oldest;
  for (const auto& [watch, entry] : watches_) {
    Time& time = oldest.insert(entry).first->second;
    time = std::min(time, entry.second);
  }
  return oldest;
}

}  // namespace plimsoll::kube
