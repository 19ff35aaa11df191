#include "inspect/ui/page_source.h"

#include "controller/record_codec.h"
#include "inspect/ui/page_data.h"
#include "support/text.h"

namespace plimsoll {
namespace {

net::Page json_page(std::string text, unsigned status = 200) { return {status, std::move(text), "application/json"}; }

std::string parameter_of(const net::Query& query, std::string_view name) {
  const auto found = query.find(name);
  return found != query.end() ? found->second : "";
}

}  // namespace

PageSource::PageSource(Snapshot& snapshot) : snapshot_(snapshot), record_(snapshot.record) {}

PageSource::PageSource(Snapshot& snapshot, LiveReader& reader, kube::Client& client)
    : snapshot_(snapshot), record_(snapshot.record), reader_(&reader), client_(&client) {
  scope_.spawn(follow());
}

net::Routes PageSource::routes() {
  return {{"/api/cluster", [this](const net::Query& /*query*/) { return cluster(); }},
          {"/api/node", [this](const net::Query& query) { return node(parameter_of(query, "name")); }},
          {"/api/history", [this](const net::Query& query) { return history(query); }},
          {"/api/pods", [this](const net::Query& query) {
             return json_page(pod_search_data(snapshot_.cluster, parameter_of(query, "text")).dump());
           }}};
}

// A viewer's role may get these ConfigMaps and not watch them.
Task<> PageSource::follow() {
  const AutoscalerSettings& settings = snapshot_.settings;
  while (true) {
    const Result<Json> status =
        co_await client_->send(kube::Request::get(kube::kConfigMaps.object(settings.ns, settings.status_name)));
    take_status(status);
    const Result<> updated = co_await history_reader_.update(*client_);
    has_asked_for_history_ = true;
    trouble_ = updated ? "" : updated.error().message;
    co_await sleep_for(client_->executor(), 5s);
  }
}

void PageSource::take_status(const Result<Json>& status) {
  if (!status && status.error().is_passing()) return;
  const AutoscalerSettings& settings = snapshot_.settings;
  const auto flags_of = [](const Presence& daemon) { return daemon.info.settings.value_or(PublishedSettings()).flags; };
  if (!first_flags_) first_flags_ = flags_of(snapshot_.daemon);
  snapshot_.daemon =
      Presence::judge(status, fmt::format("{}/{}", settings.ns, settings.status_name), client_->server_time());
  if (snapshot_.daemon.state == Presence::State::Alive && flags_of(snapshot_.daemon) != first_flags_) {
    snapshot_.daemon.info.problems.push_back(
        {"the daemon's settings have changed since this page was started", "run plimsoll ui again"});
  }
  if (status) record_ = decode_record((*status)["data"][kRecordKey].text()).value_or(record_);
}

Snapshot& PageSource::current() {
  if (reader_ != nullptr) reader_->refresh();
  snapshot_.record = record_;
  return snapshot_;
}

const History& PageSource::history_since(Time since) {
  const std::pair wanted(history_reader_.revision(),
                         std::chrono::time_point_cast<Duration>(std::chrono::floor<std::chrono::minutes>(since)));
  if (history_ && decoded_ == wanted) return *history_;
  decoded_ = wanted;
  return history_.emplace(history_reader_.decode(wanted.second));
}

net::Page PageSource::cluster() {
  const auto now = [&] { return client_ != nullptr ? client_->executor().now() : Time(); };
  if (const Time began = now(); began >= cluster_expires_) {
    Snapshot& snapshot = current();
    Json data = cluster_data(snapshot, snapshot.plan());
    data.edit("isLive") = reader_ != nullptr;
    data.edit("trouble") = trouble_.empty() && reader_ != nullptr && !reader_->is_live() ? "a watch is down" : trouble_;
    cluster_ = data.dump();
    // However large the cluster, planning takes no more than a fifth of a core.
    cluster_expires_ = reader_ != nullptr ? now() + std::max<Duration>(1s, 4 * (now() - began)) : kNever;
  }
  return json_page(cluster_);
}

net::Page PageSource::node(const std::string& name) {
  const NodeInfo* info = snapshot_.cluster.node_info(name);
  const Result<std::string> data = info != nullptr ? node_data(current(), *info).map(&Json::dump)
                                                   : explain_gone_node(history_since(Time()), name, ExplainAs::Json);
  return json_page(data ? *data : Json::object({{"verdict", "unknown"}, {"reason", data.error().message}}).dump());
}

net::Page PageSource::history(const net::Query& query) {
  const HistoryQuery wanted{
      .last = std::clamp<Duration>(parse_duration(parameter_of(query, "since")).value_or(24h), 1min, 24h * 366),
      .group = parameter_of(query, "group"),
      .node = parameter_of(query, "node"),
      .pod = parameter_of(query, "pod")};
  const Time now = client_ != nullptr ? client_->server_time() : snapshot_.now;
  Json data = history_data(history_since(wanted.start(now)), wanted, now);
  data.edit("isLoading") = reader_ != nullptr && !has_asked_for_history_;
  return json_page(data.dump());
}

}  // namespace plimsoll
