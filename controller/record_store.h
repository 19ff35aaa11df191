// Keeps the record under its own key in the status ConfigMap, which upstream's role may write.
//
// Without the ConfigMap the autoscaler still works; what it has learned then lasts only as long as the process.
#pragma once

#include "kube/client.h"
#include "scaling/model/record.h"

namespace plimsoll {

class RecordStore {
 public:
  RecordStore(kube::Client& client, std::string ns, std::string name, bool enabled);

  Record& record() { return record_; }

  // Waits for the API server, since a pass without the record could repeat a known mistake.
  Task<> load();
  // Writes in the background, if anything that is stored has changed.
  void save_soon();
  Task<> save();

 private:
  Task<> keep_saved();
  Task<Result<>> write(std::string text);
  void take_stored(const Json& config_map);

  kube::Client& client_;
  std::string ns_;
  std::string name_;
  bool enabled_;
  bool loaded_ = false;
  bool wanted_ = false;
  Record record_;
  std::string saved_;
  std::string problem_;
  Signal wanted_signal_;
  Turns writes_;
  Scope scope_;
};

}  // namespace plimsoll
