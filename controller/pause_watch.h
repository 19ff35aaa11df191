// Follows the ConfigMap that holds the pauses.
//
// Some roles may get ConfigMaps and not watch them, so it is then polled. A role that may do neither is lived with,
// since it may be older than pauses are.
#pragma once

#include "informers/informer.h"
#include "scaling/model/controls.h"

namespace plimsoll {

class PauseWatch {
 public:
  PauseWatch(kube::Client& client, const std::string& ns, std::function<void()> on_change);

  const Pauses& pauses() const;
  CacheHealth health() const;
  // Why no pause can be seen. Empty if one would be.
  std::string blindness() const;

 private:
  enum class Polling { Off, Begun, Answered, Failing, Forbidden };

  void note_change();
  Task<> poll();

  kube::Client& client_;
  ObjectKey key_;
  std::function<void()> on_change_;
  Table<Pauses> watched_;
  Pauses polled_;
  Polling polling_ = Polling::Off;
  Informer informer_;
  Scope scope_;
};

}  // namespace plimsoll
