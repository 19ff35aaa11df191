// From the objects of batch work to the tables of a pass, and from its verdicts back to their statuses.
#include "controller/batch/status_edits.h"
#include "informers/batch_decoders.h"
#include "informers/batch_samples.h"
#include "support/text.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// The stores, as a watch would fill them.
struct BatchShelf {
  BatchTables tables;
  BatchSources sources;
  std::vector<BatchKind> kinds = batch_kinds(tables, sources);

  const BatchKind& kind(std::string_view name) const { return *std::ranges::find(kinds, name, &BatchKind::kind); }
  static Json object(std::string_view name, const std::string& rest, const char* version = "1") {
    return yaml(
        fmt::format("{{metadata: {{name: {}, namespace: ns, uid: u, generation: 4, resourceVersion: '{}'}}, {}}}", name,
                    version, rest));
  }
  bool put(std::string_view of_kind, std::string_view name, const std::string& rest, const char* version = "1") const {
    return kind(of_kind).store.decode(kube::Value(object(name, rest, version)))();
  }
  // For each buffer, the pods that are held, or why there are none.
  std::string held(bool resolves = true) {
    std::vector<std::string> parts;
    for (const auto& [key, size] :
         size_buffers(sources.buffers, {.resolves_buffers = resolves, .holds_buffers = true}, tables)) {
      const BufferedPods* pods = tables.buffers.find(key);
      parts.push_back(pods != nullptr ? fmt::format("={}.", pods->pods) : "none: " + size.why);
    }
    return join(parts, " ");
  }
};

constexpr const char* kTwoCpuTemplate =
    "template: {spec: {priorityClassName: low, containers: [{resources: {limits: {cpu: 2, memory: 1Gi}}}]}}";

std::string conditions_in(const Json& status) {
  std::vector<std::string> parts;
  for (const Json& each : status["conditions"].items())
    parts.push_back(fmt::format("{}={}/{}", each["type"].text(), each["status"].text(), each["reason"].text()));
  return join(parts, " ");
}

TEST_CASE("a buffer's spec comes to a count, or to a reason") {
  const std::pair<const char*, const char*> rows[] = {
      {"podTemplateRef: {name: t}, replicas: 3", "=3."},
      {"podTemplateRef: {name: t}, replicas: 1000000000", "=20000."},
      {"podTemplateRef: {name: t}, limits: {cpu: 7999m, memory: 9Gi}", "=3."},
      {"podTemplateRef: {name: t}, replicas: 2, limits: {cpu: 8}", "=2."},
      {"podTemplateRef: {name: t}, replicas: 2, limits: {memory: 0}", "none: "},
      {"podTemplateRef: {name: t}, limits: {example.com/x: 1}", "none of the resources"},
      {"podTemplateRef: {name: t}, percentage: 50", "no size"},
      {"podTemplateRef: {name: gone}, replicas: 1", "PodTemplate gone was not found"},
      {"podTemplateRef: {name: bad}, replicas: 1", "its pod cannot be read"},
      {"podTemplateRef: {name: t}, replicas: -1", "it cannot be read"},
      {"replicas: 1", "names no pod"},
      {"scalableRef: {kind: Job, name: j}, percentage: 21", "=3."},
      {"scalableRef: {kind: Job, name: j}, percentage: 20, replicas: 1", "=2."},
      {"scalableRef: {kind: Job, name: j}, percentage: 20, replicas: 5", "=5."},
      {"scalableRef: {kind: Job, name: j}, percentage: 2000000000, limits: {cpu: 24}", "=12."},
  };
  for (const auto& [spec, want] : rows) {
    BatchShelf shelf;
    shelf.put("PodTemplate", "t", kTwoCpuTemplate);
    shelf.put("PodTemplate", "bad", "template: {spec: {containers: [{resources: {requests: {cpu: lots}}}]}}");
    shelf.put("CapacityBuffer", "b", fmt::format("spec: {{{}}}", spec));
    const Json job = yaml(fmt::format("{{kind: Job, spec: {{parallelism: 10, {}}}}}", kTwoCpuTemplate));
    if (std::string_view(spec).starts_with("scalableRef"))
      shelf.sources.buffers.readings.put({"ns", "b"}, reading_of_workload(job, "ns"));
    INFO(spec);
    CHECK_MENTIONS(shelf.held(), want);
  }
}

TEST_CASE("buffers share what is left of the ResourceQuotas that cover them") {
  const std::pair<const char*, const char*> rows[] = {
      {"status: {hard: {requests.cpu: 11}, used: {requests.cpu: 1}}", "=3. =2."},
      {"status: {hard: {cpu: 8, requests.cpu: 100}}", "=3. =1."},
      {"status: {hard: {memory: 1Gi}, used: {memory: 2Gi}}", "none:  none: "},
      {"status: {hard: {limits.cpu: 1, pods: 1}}", "=3. =3."},
      {"spec: {hard: {cpu: 2}, scopes: [NotBestEffort, NotTerminating]}", "=1. none: "},
      {"spec: {hard: {cpu: 2}, scopes: [Terminating]}", "=3. =3."},
      {"spec: {hard: {cpu: 2}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: "
       "[low]}]}}",
       "=1. none: "},
      {"spec: {hard: {cpu: 2}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: "
       "[top]}]}}",
       "=3. =3."},
  };
  for (const auto& [quota, want] : rows) {
    BatchShelf shelf;
    shelf.put("PodTemplate", "t", kTwoCpuTemplate);
    shelf.put("ResourceQuota", "q", quota);
    for (const char* name : {"a", "b"})
      shelf.put("CapacityBuffer", name, "spec: {podTemplateRef: {name: t}, replicas: 3}");
    shelf.put("CapacityBuffer", "foreign",
              "spec: {provisioningStrategy: other, podTemplateRef: {name: t}, replicas: 3}");
    INFO(quota);
    CHECK(shelf.held() == want);
  }
}

TEST_CASE("a buffer goes by its status in another process, and while its target is being read") {
  BatchShelf shelf;
  shelf.put("PodTemplate", "t", kTwoCpuTemplate);
  const auto state = [&](int generation) {
    shelf.put("CapacityBuffer", "b",
              fmt::format("spec: {{scalableRef: {{kind: K, name: n}}, replicas: 9}}, status: {{replicas: 5, "
                          "podTemplateRef: {{name: t}}, podTemplateGeneration: {}}}",
                          generation));
  };
  state(3);
  CHECK_MENTIONS(shelf.held(false), "has generation 4");
  state(4);
  CHECK(shelf.held(false) == "=5.");
  CHECK_MENTIONS(shelf.held(), "K n was not found");
  shelf.sources.buffers.readings.put({"ns", "b"}, {.is_awaited = true});
  CHECK(shelf.held() == "=5.");
  shelf.kind("CapacityBuffer").store.erase({"ns", "b"});
  CHECK((shelf.held().empty() && shelf.tables.buffers.empty()));
}

TEST_CASE("the sample of a pod lacks what belongs to that pod alone") {
  const Json pod = yaml(R"({metadata: {name: db-0, uid: u, labels: {statefulset.kubernetes.io/pod-name: db-0}},
    spec: {nodeName: n, volumes: [{name: kube-api-access-x}, {name: data, persistentVolumeClaim: {claimName: data-db-0}}],
           containers: [{volumeMounts: [{name: data}], resources: {limits: {cpu: "1"}}}]}})");
  CHECK(sample_of_pod(pod, "ns").text ==
        R"({"metadata":{"labels":{"statefulset.kubernetes.io/pod-name":"db-0"}},)"
        R"("spec":{"containers":[{"resources":{"limits":{"cpu":"1"},"requests":{"cpu":"1"}}}]}})");
  const Symbol name = stored_template_name(std::string(206, 'a') + "." + std::string(46, 'b'));
  CHECK(is_valid_object_name(name.view()));
}

TEST_CASE("a request is decoded, and our own write counts until the watch brings it") {
  BatchShelf shelf;
  const std::string spec =
      "spec: {provisioningClassName: two-check-capacity.autoscaling.x-k8s.io, parameters: {noRetry: 'true'}, podSets: "
      "[{count: 3, podTemplateRef: {name: t}}]}";
  const std::string provisioned =
      spec +
      ", status: {conditions: [{type: Provisioned, status: 'True', lastTransitionTime: '1970-01-01T01:00:00Z'}]}";
  const ProvisioningRequest written{"u", {}, kCheckCapacityClass, "two-", true, {{"t", 3}}, Time() + 1h};
  const auto held = [&] { return *shelf.tables.requests.find({"ns", "r"}); };
  const BatchKind& kind = shelf.kind("ProvisioningRequest");
  shelf.put(kind.kind, "r", spec);
  kind.take_own_write(BatchShelf::object("r", spec, "2"), "1");
  kind.take_own_write(BatchShelf::object("r", provisioned, "3"), "2");
  for (const char* late : {"1", "2"}) CHECK((!shelf.put(kind.kind, "r", spec, late) && held() == written));
  shelf.put(kind.kind, "r", spec + ", status: {conditions: [{type: Failed, status: 'True'}]}", "5");
  kind.take_own_write(BatchShelf::object("r", provisioned, "4"), "3");
  CHECK(held().is_closed);
}

TEST_CASE("each verdict on a request is one condition, written once") {
  using enum RequestVerdict::State;
  const Json before =
      yaml(R"({conditions: [{type: Other, status: "True", reason: R}, {type: Accepted, status: "True", reason: A},
    {type: Provisioned, status: "False", reason: AwaitingNodes, lastTransitionTime: then}]})");
  const std::pair<RequestVerdict::State, const char*> rows[] = {
      {Found, "True/CapacityIsProvisioned"},
      {AwaitingNodes, "False/AwaitingNodes"},
      {NoCapacity, "False/CapacityIsNotFound"},
      {Refused, "False/AwaitingNodes Failed=True/CapacityIsNotFound"},
      {TemplateMissing, "False/AwaitingNodes Failed=True/FailedToCreatePods"},
      {Expired, "False/AwaitingNodes Failed=True/Expired"},
      {BookingConsumed, "False/AwaitingNodes BookingExpired=True/CapacityBookingConsumed"},
      {BookingExpired, "False/AwaitingNodes BookingExpired=True/CapacityReservationTimeExpired"},
  };
  for (const auto& [state, want] : rows) {
    const StatusEdit edit =
        edit_for_request({.state = state, .why = "why"}, {.class_name = kAtomicScaleUpClass}, before);
    const Json after = edit.applied_to(before, 1, Time()).value_or(Json());
    CHECK(conditions_in(after) == fmt::format("Other=True/R Accepted=True/A Provisioned={}", want));
    CHECK(((*find_condition(after, "Provisioned"))["lastTransitionTime"].text() == "then") == (state != Found));
    CHECK(!edit.applied_to(after, 1, Time() + 1h));
  }
  CHECK(conditions_in(edit_for_request({.state = Found}, {}, {}).applied_to({}, 1, Time()).value_or(Json())) ==
        "Accepted=True/Accepted Provisioned=True/CapacityIsFound");
}

TEST_CASE("a buffer whose pod cannot be stored is ready only for the process that sized it") {
  const BufferSize size{.state = BufferSize::State::Sized, .pods = 2};
  const Json before = yaml("{podTemplateRef: {name: old}, replicas: 7}");
  for (const bool holds : {false, true}) {
    const StatusEdit edit = edit_for_buffer(size, invalid("no"), {.resolves_buffers = true, .holds_buffers = holds});
    const Json after = edit.applied_to(before, 1, Time()).value_or(Json());
    CHECK((after["podTemplateRef"].is_null() && after["replicas"].integer() == 2));
    CHECK(conditions_in(after) ==
          (holds ? "ReadyForProvisioning=True/AttributesSetSuccessfully LimitedByQuotas=False/"
                   "ResourceQuotasAllocated Provisioning=True/FakePodsInjected"
                 : "ReadyForProvisioning=False/error LimitedByQuotas=False/ResourceQuotasAllocated"));
  }
}

TEST_CASE("a quota's status has its exact use, or why it binds nothing") {
  const std::pair<const char*, const char*> rows[] = {
      {"limits: {resources: {cpu: 8, nodes: '0'}}",
       R"("used":{"resources":{"cpu":"1500m","memory":"1025Mi","nodes":"1024"}},"observedGeneration":4)"},
      {"selector: {matchExpressions: [{key: a, operator: Gt, values: ['1']}]}", "spec.selector is not valid"},
      {"limits: {resources: {cpu: lots}}", "ValidationFailed"},
  };
  const QuotaUse use{"q", {{kCpu, 1500}, {kMemory, int64_t{1025} << 20U}, {"nodes", 1024}}};
  const CapacityQuota valid{Selector(), {{kCpu, 8000}, {"nodes", 0}}};
  for (const auto& row : rows) {
    BatchShelf shelf;
    shelf.put("CapacityQuota", "q", fmt::format("spec: {{{}}}", row.first));
    const StatusEdit edit = edit_for_quota(&use, *shelf.sources.quota_statuses.find({"ns", "q"}));
    CHECK_MENTIONS(edit.applied_to({}, 4, Time()).value_or(Json()).dump(), row.second);
    CHECK(*shelf.tables.quotas.find({"ns", "q"}) == (&row == rows ? valid : CapacityQuota()));
  }
}

}  // namespace
}  // namespace plimsoll
