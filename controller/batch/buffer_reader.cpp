#include "controller/batch/buffer_reader.h"

#include "informers/batch_samples.h"
#include "informers/listing.h"
#include "kube/discovery.h"
#include "kube/permission.h"
#include "scaling/model/selector_text.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr Duration kLongestTargetPause = 30s;
constexpr Duration kAdmissionLasts = 5min;

// All that a reading depends on. When it changes, the reading starts afresh.
struct ReadingBasis {
  std::string uid;
  std::optional<ScalableRef> target;
  std::string template_text;

  bool operator==(const ReadingBasis&) const = default;
};

struct TargetPods {
  int count = 0;
  PackedName newest;
  Time created;
  SharedShape shape;

  void add(const Pod& pod) {
    if (++count > 1 && std::tie(pod.created, pod.name) < std::tie(created, newest)) return;
    newest = pod.name;
    created = pod.created;
    shape = pod.shape;
  }
};

// By a list, since upstream's role may list these kinds and may not get them all.
Task<Result<Json>> read_by_name(kube::Client& client, kube::Resource resource, Symbol ns, std::string name) {
  const Collection one{std::move(resource), ns.str(), "metadata.name=" + name};
  const Result<Json> list = co_await client.send(one.request("limit=0").in_background());
  if (!list) co_return failure_of(list);
  if ((*list)["items"].items().empty()) co_return fail(ErrorKind::NotFound, "it was not found");
  co_return (*list)["items"].items().front();
}

kube::Request trial_creation(const ObjectKey& buffer, const PodSample& sample) {
  Json pod = Json::parse(sample.text).value_or(Json());
  pod.edit("apiVersion") = "v1";
  pod.edit("kind") = "Pod";
  pod.edit("metadata").edit("name") = fmt::format("capacity-buffer-{:x}", stable_hash(buffer.name.view()));
  return kube::Request::post(kube::kPods.collection(buffer.ns.view()), pod).dry_run(true).in_background();
}

}  // namespace

// Keeps the reading of one buffer.
class BufferReader::Poll {
 public:
  Poll(BufferReader& reader, ObjectKey buffer, ReadingBasis its_basis)
      : key(std::move(buffer)), basis(std::move(its_basis)), reader_(reader), client_(reader.client_) {
    reader_.sources_.readings.put(key, {.is_awaited = true});
    scope_.spawn(run());
  }

  const ObjectKey key;
  const ReadingBasis basis;
  bool has_tried = false;
  std::optional<Selector> selector;

  void note_pods(TargetPods pods) {
    if (pods.count == pods_.count && pods.newest == pods_.newest) return;
    pods_ = std::move(pods);
    pause_ = 1s;
    stirred_.notify();
  }

 private:
  Task<> run() {
    Executor& executor = client_.executor();
    while (true) {
      Result<BufferReading> reading = BufferReading();
      if (basis.target) {
        reading = co_await read_target(*basis.target);
      } else {
        const BufferReading written{
            .sample = sample_of_pod(Json::parse(basis.template_text).value_or(Json()), key.ns.view())};
        reading = co_await admit(written);
      }
      const bool changed = keep(std::move(reading));
      if (changed) pause_ = 1s;
      if (!std::exchange(has_tried, true) || changed) reader_.on_change_();
      const Time read_at = executor.now();
      while (executor.now() < read_at + pause_) co_await stirred_.wait(read_at + pause_);
      pause_ = std::min(2 * pause_, kLongestTargetPause);
    }
  }

  // Returns whether anything changed.
  bool keep(Result<BufferReading> reading) {
    Table<BufferReading>& readings = reader_.sources_.readings;
    if (reading) return readings.put(key, std::move(*reading));
    const Error& error = reading.error();
    const std::string what = basis.target.value_or(ScalableRef()).str();
    if (error.kind == ErrorKind::NotFound)
      return readings.put(key, {.problem = fmt::format("{} was not found in namespace {}", what, key.ns)});
    const std::string problem = fmt::format("cannot read {}: {}", what, error.message);
    if (error.kind == ErrorKind::Invalid) return readings.put(key, {.problem = problem});
    // What cannot be read lets no node go, so the buffer stays as it was.
    if (reader_.is_news(fmt::format("{} {} {}", key.ns, what, static_cast<int>(error.kind))))
      log::warning("CapacityBuffer {}/{} stays as it is: {}", key.ns, key.name, problem);
    return error.kind == ErrorKind::Forbidden && readings.put(key, {.is_awaited = true, .problem = problem});
  }

  Task<Result<BufferReading>> read_target(ScalableRef target) {
    const std::optional<kube::Resource> workload = resource_of_workload(target);
    if (!workload) co_return co_await read_through_scale(target);
    if (target.kind.view() != "Job") {
      resource_ = workload;
      Result<BufferReading> scaled = co_await read_through_scale(target);
      if (scaled ? scaled->problem.empty() : scaled.error().is_passing()) co_return scaled;
      if (failed_with(scaled, ErrorKind::Forbidden) && reader_.is_news(workload->str()))
        log::warning("{}; buffers go by the template and spec.replicas of {}", scaled.error().message, workload->str());
    }
    Result<Json> object = co_await read_by_name(client_, *workload, key.ns, target.name.str());
    if (!object) co_return failure_of(object);
    object->edit("kind") = target.kind.view();  // The items of a list have none.
    co_return co_await admit(reading_of_workload(*object, key.ns.view()));
  }

  Task<Result<BufferReading>> read_through_scale(ScalableRef target) {
    if (!resource_) {
      const std::string version = target.group.empty() ? "v1" : "";
      const Result<kube::Resource> found =
          co_await kube::discover_kind(client_, target.group.str(), version, target.kind.str());
      if (failed_with(found, ErrorKind::NotFound))
        co_return invalid("the server has no such kind in the API group {}", quote(target.group.view()));
      if (!found) co_return failure_of(found);
      resource_ = *found;
    }
    const std::string path = resource_.value_or(kube::Resource()).object(key.ns.view(), target.name.view()) + "/scale";
    const Result<Json> scale = co_await client_.send(kube::Request::get(path).in_background());
    if (failed_with(scale, ErrorKind::NotFound)) {
      resource_.reset();
      co_return invalid("it does not exist, or its kind has no scale subresource");
    }
    if (!scale) co_return failure_of(scale);
    select((*scale)["status"]["selector"].text());

    BufferReading reading{.problem = fmt::format("{} has no pod to copy", target.str())};
    const TargetPods pods = pods_;
    if (pods.count == 0) co_return reading;
    if (!sampled_shape_ || *sampled_shape_ != *pods.shape) {
      const Result<Json> pod = co_await read_by_name(client_, kube::kPods, key.ns, pods.newest.str());
      if (failed_with(pod, ErrorKind::NotFound)) co_return fail(ErrorKind::Unsettled, "its newest pod has just gone");
      if (!pod) co_return failure_of(pod);
      sampled_ = sample_of_pod(*pod, key.ns.view());
      sampled_shape_ = pods.shape;
    }
    const int64_t replicas = std::clamp<int64_t>((*scale)["status"]["replicas"].integer().value_or(0), 0, INT32_MAX);
    co_return BufferReading{.sample = sampled_, .target_replicas = static_cast<int>(replicas)};
  }

  void select(std::string_view text) {
    const Result<Selector> parsed = parse_selector(text);
    const auto stated = parsed && !parsed->requirements.empty() ? std::optional(*parsed) : std::nullopt;
    if (std::exchange(selector, stated) == stated) return;
    Poll* const self = this;
    reader_.count_pods({&self, 1});
  }

  Task<BufferReading> admit(BufferReading written) {
    if (!reader_.admits_ || !written.sample.shape.unreadable.empty()) co_return written;
    const bool is_new = admitted_from_ != written.sample.text;
    if (is_new) {
      admitted_from_ = written.sample.text;
      admitted_ = written;
    }
    if (is_new || client_.executor().now() >= admit_again_) co_await try_admission(written.sample);
    written.sample = admitted_.sample;
    written.problem = admitted_.problem;
    co_return written;
  }

  // Unless the server gives a verdict on the pod itself, the last answer stands: at first, the template as it is.
  Task<> try_admission(PodSample sample) {
    admit_again_ = client_.executor().now() + kAdmissionLasts;
    const kube::Permission to_create{"create", kube::kPods, "", key.ns.str()};
    const Result<> permitted = co_await kube::check_permission(client_, to_create);
    if (!permitted) {
      if (reader_.is_news("admission")) {
        log::info(
            "this account may not create pods in namespace {}, so LimitRanges and webhooks are not applied to "
            "the pods of CapacityBuffers there, or wherever else it may not",
            key.ns);
      }
      co_return;
    }
    const Result<Json> pod = co_await client_.send(trial_creation(key, sample));
    if (pod) {
      PodSample admitted = sample_of_pod(*pod, key.ns.view());
      // A webhook may add something random, for which the stored template is not to be written again and again.
      if (admitted.shape != admitted_.sample.shape || admitted.scopes != admitted_.sample.scopes)
        admitted_.sample = std::move(admitted);
      admitted_.problem.clear();
    } else if (pod.error().kind == ErrorKind::Invalid) {
      admitted_.problem = "the server would refuse its pod: " + pod.error().message;
    } else {
      // A ResourceQuota that is used up refuses it too.
      admit_again_ = client_.executor().now() + kLongestTargetPause;
      if (reader_.is_news(basis.uid))
        log::warning("CapacityBuffer {}/{} goes on without admission: {}", key.ns, key.name, pod.error().message);
    }
  }

  BufferReader& reader_;
  kube::Client& client_;
  Duration pause_ = 1s;
  Signal stirred_{client_.executor()};
  std::optional<kube::Resource> resource_;
  TargetPods pods_;
  SharedShape sampled_shape_;
  PodSample sampled_;
  std::string admitted_from_;
  BufferReading admitted_;
  Time admit_again_;
  Scope scope_;
};

BufferReader::BufferReader(kube::Client& client, const Cluster& cluster, BufferSources& sources, bool admits,
                           std::function<void()> on_change)
    : client_(client), cluster_(cluster), sources_(sources), admits_(admits), on_change_(std::move(on_change)) {}

BufferReader::~BufferReader() = default;

void BufferReader::stop() { polls_.clear(); }

void BufferReader::follow() {
  std::map<ObjectKey, std::unique_ptr<Poll>> earlier = std::exchange(polls_, {});
  std::vector<Poll*> selecting;
  for (const auto& [key, buffer] : sources_.specs) {
    ReadingBasis basis{buffer.uid, buffer.target};
    const TemplateSample* pod_template = sources_.templates.find({key.ns, buffer.pod_template});
    if (admits_ && pod_template != nullptr) basis.template_text = pod_template->sample.text;
    if (!buffer.is_active || (!basis.target && basis.template_text.empty())) continue;
    auto old = earlier.extract(key);
    std::unique_ptr<Poll>& poll = polls_[key];
    poll = old && old.mapped()->basis == basis ? std::move(old.mapped())
                                               : std::make_unique<Poll>(*this, key, std::move(basis));
    if (poll->selector) selecting.push_back(poll.get());
  }
  for (const auto& gone : earlier) sources_.readings.erase(gone.first);
  if (!selecting.empty()) count_pods(selecting);
}

// One walk over the pods serves all of these.
void BufferReader::count_pods(std::span<Poll* const> polls) const {
  SelectorIndex<size_t> index;
  for (size_t i = 0; i < polls.size(); ++i) index.add(Filing::of(polls[i]->selector, {&polls[i]->key.ns, 1}), i);
  absl::flat_hash_map<const PodShape*, std::vector<size_t>> selecting;
  std::vector<TargetPods> found(polls.size());
  cluster_.for_each_pod([&](const Pod& pod) {
    const PodShape& shape = *pod.shape;
    const auto known = selecting.try_emplace(&shape);
    std::vector<size_t>& its_own = known.first->second;
    if (known.second) {
      index.for_candidates(shape.ns, shape.labels, [&](size_t i) {
        if (polls[i]->key.ns == shape.ns && matches(polls[i]->selector, shape.labels)) its_own.push_back(i);
      });
    }
    if (pod.terminating()) return;
    for (const size_t i : its_own) found[i].add(pod);
  });
  for (size_t i = 0; i < polls.size(); ++i) polls[i]->note_pods(std::move(found[i]));
}

bool BufferReader::has_tried_all() const {
  return std::ranges::all_of(polls_, [](const auto& entry) { return entry.second->has_tried; });
}

bool BufferReader::is_news(const std::string& topic) {
  constexpr size_t kMostRemembered = 1000;
  if (said_.size() == kMostRemembered) said_.clear();
  return said_.insert(topic).second;
}

}  // namespace plimsoll
