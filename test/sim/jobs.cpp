#include "test/sim/jobs.h"

namespace plimsoll::sim {

const Json& true_condition(const Json& request, std::string_view type) {
  static const Json kNone;
  for (const Json& condition : request["status"]["conditions"].items()) {
    if (condition["type"].text() == type && condition["status"].text() == "True") return condition;
  }
  return kNone;
}

Jobs::Jobs(Stage& stage, Workloads& workloads) : stage_(stage), workloads_(workloads) {
  if (stage.loads.requests) server_.other_groups["autoscaling.x-k8s.io"] = {"v1", {"ProvisioningRequest"}};
}

void Jobs::submit(int pods, std::string_view class_name, Duration delay) {
  const std::string name = fmt::format("job{}", ++serial_);
  stage_.say("{} asks for {} pods by {}", name, pods, class_name);
  const std::string metadata = fmt::format(R"("metadata":{{"name":"{}","namespace":"sim","generation":1}})", name);
  server_.store("podtemplates",
                json_of(fmt::format(
                    R"({{{},"template":{{"spec":{{"containers":[{{"resources":{{"requests":{{"cpu":"{}"}}}}}}]}}}}}})",
                    metadata, kJobCpus)));
  server_.store("provisioningrequests",
                json_of(fmt::format(R"({{"apiVersion":"autoscaling.x-k8s.io/v1","kind":"ProvisioningRequest",{},
                    "spec":{{"provisioningClassName":"{}","podSets":[{{"count":{},"podTemplateRef":{{"name":"{}"}}}}]}}}})",
                                    metadata, class_name, pods, name)));
  // Nothing is ever bought for a check, or for its pods, so its owner gives up.
  jobs_[name] = {.delay = delay, .end = class_name == kCheckClass ? stage_.now() + 3min : kNever};
}

void Jobs::reconcile() {
  for (auto next = jobs_.begin(); next != jobs_.end();) {
    const auto current = next++;
    auto& [name, job] = *current;
    if (!advance(name, job)) continue;
    stage_.say("{} ends", name);
    if (job.admitted) workloads_.scale(name, 0);
    server_.erase("provisioningrequests", name);
    server_.erase("podtemplates", name);
    jobs_.erase(current);
  }
}

bool Jobs::advance(const std::string& name, Job& job) {
  const Json& request = server_.get("provisioningrequests", name);
  const Time now = stage_.now();
  if (job.admission == kNever && holds(request, "Provisioned")) job.admission = now + job.delay;
  if (!job.admitted && now >= job.admission) {
    stage_.say("{} is admitted", name);
    job.admitted = true;
    const bool is_check = request["spec"]["provisioningClassName"].text() == kCheckClass;
    workloads_.add(name, kJobCpus, is_check ? Workloads::Kind::Checked : Workloads::Kind::Provisioned);
    workloads_.scale(name, pods_asked_by(request));
  }
  if (job.end == kNever && placed_pods_of(server_, name) >= pods_asked_by(request)) job.end = now + 45s;
  return now >= job.end;
}

}  // namespace plimsoll::sim
