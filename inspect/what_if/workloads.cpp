#include "inspect/what_if/workloads.h"

#include <algorithm>

#include "informers/common_fields.h"
#include "informers/decoders.h"
#include "informers/informer.h"
#include "inspect/what_if/kinds.h"
#include "inspect/what_if/pod_template.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using kube::Value;

// For a Job, and for the one inside a CronJob.
void for_pod_holder(const Json& workload, const std::function<void(const Value&)>& visit) {
  if (!kube::Kind::of(workload).is(kinds::kCronJob)) {
    visit(Value(workload));
    return;
  }
  Value(workload).for_field("spec", 0, [&](const Value& spec) { spec.for_field("jobTemplate", 0, visit); });
}

class WorkloadFinder {
 public:
  WorkloadFinder(const kube::Overlay::Object& object, kube::Overlay& objects, PodMaker& maker, Snapshot& snapshot)
      : object_(object), objects_(objects), maker_(maker), snapshot_(snapshot) {}

  std::optional<WorkloadState> find() {
    state_.spec = read_workload_spec(object_, snapshot_.findings);
    if (!try_find_template()) return std::nullopt;
    for_template([&](const Value& source) { state_.model = maker_.model_of(source, key().ns); });
    sort_pods();
    const int existing = static_cast<int>(state_.current.size() + state_.old.size());
    if (kind_.is(kinds::kCronJob) && state_.spec.replicas.value_or(0) <= existing) return std::nullopt;
    if (workload_["spec"]["paused"].is_true() && (existing == 0 || !state_.old.empty())) {
      note(snapshot_.findings.left_out, "it is paused, so its template is not rolled out");
      if (existing == 0) return std::nullopt;
    }
    state_.replicas = state_.spec.replicas.value_or(std::max(existing, 1));
    state_.final_replicas = state_.replicas;
    if (state_.spec.owner.known_kind() != OwnerKind::Job) {
      const AutoscaledReplicas bounded = autoscaled_replicas(workload_, state_.replicas, objects_, snapshot_.findings);
      state_.replicas = bounded.at_first;
      state_.final_replicas = bounded.in_the_end;
    }
    const int missing = state_.replicas - static_cast<int>(state_.current.size());
    maker_.reserve(missing);
    put_controller();
    if (missing > 0) complete_model();
    return std::move(state_);
  }

 private:
  const ObjectKey& key() const { return state_.spec.key; }
  bool is_in_files() const { return !object_.manifest.is_null(); }
  void note(std::set<Findings::Note>& notes, std::string reason) const {
    if (is_in_files()) notes.insert({state_.spec.title, std::move(reason)});
  }

  // A Rollout may borrow a Deployment's.
  bool try_find_template() {
    if (const Json& lender = workload_["spec"]["workloadRef"]; kind_.is(kinds::kRollout) && !lender.is_null()) {
      const kube::Overlay::Object* deployment =
          objects_.find(kinds::kDeployment, key().ns.view(), lender["name"].text());
      if (deployment == nullptr) {
        note(snapshot_.findings.left_out,
             fmt::format("its template is that of Deployment {}, which was not found", quote(lender["name"].text())));
        return false;
      }
      holder_ = deployment;
    }
    for_template([&](const Value& source) { template_ = &source.json(); });
    if (template_ == nullptr) throw kube::DecodeError("it has no spec.template");
    return true;
  }

  void for_template(const std::function<void(const Value&)>& visit) const {
    for_pod_holder(holder_->result(), [&](const Value& holder) {
      holder.for_field("spec", 0, [&](const Value& spec) { spec.for_field("template", 0, visit); });
    });
  }

  Selector own_selector() const {
    Selector selector;
    Value(workload_).for_field("spec", 0, [&](const Value& spec) {
      spec.for_field("selector", 0, [&](const Value& value) {
        if (kind_.is(kinds::kReplicationController)) {
          add_equalities(selector, value);
        } else {
          selector = read_label_selector(value);
        }
      });
    });
    return selector;
  }

  bool has_sets() const { return kind_.is(kinds::kDeployment) || kind_.is(kinds::kRollout); }

  const Json* replica_set_of(const PodShape& shape) {
    const auto* set =
        has_sets() ? objects_.find(kinds::kReplicaSet, key().ns.view(), shape.controller.name.view()) : nullptr;
    return set != nullptr ? &set->result() : nullptr;
  }

  bool owns(const PodShape& shape) {
    if (shape.controller.known_kind() != state_.spec.owner.known_kind()) return false;
    const std::string_view owner = shape.controller.name.view();
    // A ReplicaSet has its owner's name and a hash, and a CronJob's Job the name and a time.
    const bool has_suffix =
        (has_sets() || kind_.is(kinds::kCronJob)) && owner.substr(0, owner.rfind('-')) == key().name.view();
    if (!has_suffix) return owner == key().name.view() && !kind_.is(kinds::kCronJob);
    if (!has_sets()) return parse_integer(owner.substr(owner.rfind('-') + 1)).has_value();
    const Json* set = replica_set_of(shape);
    const Json::Array owners = set != nullptr ? (*set)["metadata"]["ownerReferences"].items() : Json::Array();
    return owners.empty() || owners.front()["kind"].text() == kind_.name;
  }

  // The template that the pods were made from. Null if that is not known.
  const Json* template_of(const PodShape& shape) {
    const Json* set = replica_set_of(shape);
    const Json& source = (set != nullptr ? *set : holder_->existing)["spec"]["template"];
    // An object in a dump may have been edited, and then tells nothing of its pods.
    const bool is_witness = set != nullptr || objects_.is_live() || !holder_->manifest.is_null();
    return is_witness && !source["spec"]["containers"].is_null() ? &source : nullptr;
  }

  bool is_current(const PodShape& shape) {
    if (!has_sets() && !kind_.is(kinds::kStatefulSet)) return true;
    const std::string_view revision = workload_["status"]["updateRevision"].text();
    if (const Symbol* own = shape.labels.find(kRevisionLabel); own && !revision.empty() && own->view() != revision)
      return false;
    if (const Json* source = template_of(shape)) return is_same_template(*source, *template_);
    const bool is_same = may_come_from(shape, state_.model.shape, !workload_["metadata"]["uid"].is_null());
    if (is_same) {
      note(snapshot_.findings.assumed,
           "the template of its pods is not known, so a change that scheduling does not read, such as a new image, is "
           "not seen as a rollout");
    }
    return is_same;
  }

  void sort_pods() {
    const Selector selector = own_selector();
    for (const auto& [shape, names] : maker_.existing_in(key().ns)) {
      if (!selector.matches(shape->labels) || !owns(*shape)) continue;
      std::vector<std::string>& pods = is_current(*shape) ? state_.current : state_.old;
      std::ranges::copy_if(names, std::back_inserter(pods),
                           [&](const std::string& name) { return snapshot_.cluster.pod({key().ns, name}) != nullptr; });
    }
    std::ranges::sort(state_.current);
    std::ranges::sort(state_.old);
    const Json& before = object_.existing["spec"]["template"];
    if (kind_.is(kinds::kJob) && !before.is_null() && !is_same_template(before, *template_) &&
        object_.manifest["metadata"]["annotations"]["helm.sh/hook"].is_null()) {
      snapshot_.findings.warn(state_.spec.title +
                              " exists, and the server will refuse to change its template; delete it first");
    }
  }

  const Pod* first_of(const std::vector<std::string>& names) const {
    return names.empty() ? nullptr : snapshot_.cluster.pod({key().ns, names.front()});
  }

  // Affinity and spread may read the labels that the controller adds.
  Labels controllers_labels() const {
    if (state_.spec.owner.known_kind() == OwnerKind::Job)
      return {{"job-name", key().name}, {"batch.kubernetes.io/job-name", key().name}};
    if (!has_sets() && !kind_.is(kinds::kStatefulSet)) return {};
    Symbol label = kRevisionLabel;
    if (has_sets()) label = kind_.is(kinds::kRollout) ? "rollouts-pod-template-hash" : "pod-template-hash";
    const Pod* sibling = first_of(state_.current);
    if (sibling != nullptr && !sibling->shape->labels.has(label)) return {};
    return {{label, sibling != nullptr ? sibling->shape->labels.get(label) : Symbol("what-if-" + key().name.str())}};
  }

  void complete_model() {
    PodModel& model = state_.model;
    for_template([&](const Value& source) { model = maker_.model_of(source, key().ns, controllers_labels()); });
    model.shape.controller = state_.spec.owner;
    add_injected_requests();
    if (is_in_files() || state_.current.empty()) maker_.review(*template_, model, state_.spec.title);
    Value(workload_).for_field("spec", 0, [&](const Value& spec) {
      spec.for_field("volumeClaimTemplates", 0, [&](const Value& claim) {
        state_.claim_templates[key_of(claim).name] = decode_unsent_claim(claim);
      });
    });
  }

  // What a webhook has added to the running pods, such as a sidecar, it will add to the next.
  void add_injected_requests() {
    const Pod* running = first_of(state_.current.empty() ? state_.old : state_.current);
    const Json* source = running != nullptr ? template_of(*running->shape) : nullptr;
    if (source == nullptr && running != nullptr && !state_.current.empty() && has_sets()) source = template_;
    if (source == nullptr) return;
    const Resources asked = maker_.model_of(Value(*source), key().ns).shape.requests;
    Resources extra = running->shape->requests;
    extra.raise_to(asked);
    extra -= asked;
    if (extra == Resources()) return;
    state_.model.shape.requests += extra;
    state_.model.use.requests += extra;
    note(snapshot_.findings.assumed,
         "its running pods request more than their template, as if a webhook added to them; so will the new ones");
  }

  // So that scale-down knows that the pods would be replaced.
  void put_controller() {
    Workloads& workloads = snapshot_.cluster.workloads;
    const auto put = [&](Table<Workload>& table, Workload (*decode)(const Value&)) {
      for_pod_holder(holder_->result(), [&](const Value& holder) {
        Workload decoded = decode(holder);
        decoded.replicas = state_.replicas;
        table.put(key(), std::move(decoded));
      });
    };
    const OwnerKind kind = state_.spec.owner.known_kind();
    if (kind == OwnerKind::StatefulSet) put(workloads.stateful_sets, decode_stateful_set);
    if (kind == OwnerKind::Job) put(workloads.jobs, decode_job);
    if (kind == OwnerKind::ReplicaSet) put(workloads.replica_sets, decode_replicated);
    if (kind == OwnerKind::ReplicationController) put(workloads.replication_controllers, decode_replicated);
  }

  const kube::Overlay::Object& object_;
  kube::Overlay& objects_;
  PodMaker& maker_;
  Snapshot& snapshot_;
  const Json& workload_ = object_.result();
  const kube::Kind kind_ = kube::Kind::of(workload_);
  const kube::Overlay::Object* holder_ = &object_;  // Of the template.
  const Json* template_ = nullptr;
  WorkloadState state_;
};

}  // namespace

std::optional<WorkloadState> find_workload_state(const kube::Overlay::Object& object, kube::Overlay& objects,
                                                 PodMaker& maker, Snapshot& snapshot) {
  return WorkloadFinder(object, objects, maker, snapshot).find();
}

void add_bare_pod(const Value& pod, PodMaker& maker, Snapshot& snapshot) {
  const ObjectKey key = key_of(pod);
  const PodModel model = maker.model_of(pod, key.ns);
  const Pod* existing = snapshot.cluster.pod(key);
  if (existing != nullptr && may_come_from(*existing->shape, model.shape, false)) return;
  maker.reserve(1);
  if (existing != nullptr) maker.remove(key);
  const std::string title = title_of(pod.json());
  maker.review(pod.json(), model, title);
  if (std::string refusal = maker.add(model, key.name.str()); !refusal.empty())
    snapshot.findings.refused.push_back({title, 1, std::move(refusal)});
}

}  // namespace plimsoll
