#include "cloud/clusterapi/annotations.h"

#include "cloud/device_hints.h"
#include "cloud/warnings.h"
#include "scaling/model/price.h"
#include "support/text.h"

namespace plimsoll::clusterapi {
namespace {

constexpr std::string_view kCapacityPrefix = "capacity.cluster-autoscaler.kubernetes.io/";
constexpr std::string_view kMachineApiPrefix = "machine.openshift.io/";
constexpr std::string_view kDevicesAnnotation = "plimsoll.io/devices";
constexpr const char* kNvidiaGpu = "nvidia.com/gpu";
constexpr int64_t kDefaultMaxPods = 110;

class HintReader {
 public:
  HintReader(const Scalable& scalable, Hints& hints, std::vector<std::string>& warnings)
      : scalable_(scalable), hints_(hints), warnings_(warnings) {}

  // The older keys come first, so that the shared ones win.
  Result<> read_machine_api_capacity() {
    prefix_ = kMachineApiPrefix;
    Result<> older = quantity("vCPU", kCpu)
                         .and_then([&] { return count("memoryMb", kMemory, int64_t{1} << 20U); })
                         .and_then([&] { return count("GPU", kNvidiaGpu); })
                         .and_then([&] { return count("maxPods", kPodSlots); });
    prefix_ = kCapacityPrefix;
    return older.and_then([&] { return read_capacity(value("dra-driver").empty() ? kNvidiaGpu : ""); });
  }

  Result<> read_capacity() { return read_capacity(value("gpu-type")); }

  Result<> read_capacity(const Symbol& gpu) {
    return quantity("cpu", kCpu)
        .and_then([&] { return quantity("memory", kMemory); })
        .and_then([&] { return quantity("ephemeral-disk", kEphemeralStorage); })
        .and_then([&] { return count("maxPods", kPodSlots); })
        .and_then([&] { return count("gpu-count", gpu); });
  }

  void read_labels() {
    for (const std::string_view entry : split(value("labels"), ',')) {
      const auto [key, text, found] = cut(entry, '=');
      if (found && is_valid_label_key(key) && is_valid_label_value(text)) {
        hints_.labels.set(key, text);
        hints_.origins.labels[key] = origin("labels");
      } else {
        skip("labels", entry, "key=value, with no spaces");
      }
    }
  }

  void read_taints() {
    for (const std::string_view entry : split(value("taints"), ',')) {
      if (const std::optional<Taint> taint = parse_taint(entry)) {
        put_taint(hints_.taints, *taint);
        hints_.origins.taints[taint->key] = origin("taints");
      } else {
        skip("taints", entry, "key=value:NoSchedule, with no spaces");
      }
    }
  }

  void read_attach_limits() {
    for (const std::string_view entry : split(value("csi-driver"), ',')) {
      const Cut pair = cut(entry, '=');
      const std::optional<int> limit = parse_size(trim(pair.after));
      if (!limit || trim(pair.before).empty()) {
        skip("csi-driver", entry, "driver=limit");
      } else if (*limit > 0) {
        hints_.attach_limits[trim(pair.before)] = *limit;
      }
    }
  }

  void read_devices() {
    if (const std::string_view driver = value("dra-driver"); !driver.empty()) {
      const std::string source = fmt::format("annotation {}dra-driver", prefix_);
      if (value("gpu-count").empty()) warnings_.push_back(fmt::format("ignoring {}; add {}gpu-count", source, prefix_));
      add_gpu_hints(hints_, driver, parse_size(value("gpu-count")).value_or(0), source, warnings_);
    }
    if (const std::string* text = scalable_.annotation(kDevicesAnnotation))
      add_device_hints(hints_, *text, fmt::format("annotation {}", kDevicesAnnotation), warnings_);
  }

 private:
  std::string_view value(std::string_view suffix) const {
    const std::string* text = scalable_.annotation(fmt::format("{}{}", prefix_, suffix));
    return text != nullptr ? std::string_view(*text) : "";
  }

  Symbol origin(std::string_view suffix) const { return fmt::format("the annotation {}{}", prefix_, suffix); }

  // Here and in count(), an empty value or zero is the same as none.
  Result<> quantity(std::string_view suffix, const Symbol& resource) {
    if (value(suffix).empty()) return {};
    const Result<Quantity> amount = Quantity::parse(value(suffix));
    if (!amount) return failure_of(amount, fmt::format("annotation {}{}", prefix_, suffix));
    if (*amount < Quantity())
      return invalid("annotation {}{} is {}; it must not be negative", prefix_, suffix, quote(value(suffix)));
    if (*amount == Quantity()) return {};
    hints_.capacity.set(resource, *amount);
    hints_.origins.resources[resource] = origin(suffix);
    return {};
  }

  Result<> count(std::string_view suffix, const Symbol& resource, int64_t unit = 1) {
    if (value(suffix).empty()) return {};
    const std::optional<int> amount = parse_size(value(suffix));
    if (!amount)
      return invalid("annotation {}{} is {}; it must be a whole number", prefix_, suffix, quote(value(suffix)));
    if (*amount == 0 || resource.empty()) return {};
    hints_.capacity.set(resource, std::min(*amount * unit, Quantity::kLargest));
    hints_.origins.resources[resource] = origin(suffix);
    return {};
  }

  void skip(std::string_view suffix, std::string_view entry, std::string_view form) {
    if (entry.empty()) return;
    warnings_.push_back(fmt::format("skipping {} in annotation {}{}; write {}", quote(entry), prefix_, suffix, form));
  }

  std::string_view prefix_ = kCapacityPrefix;
  const Scalable& scalable_;
  Hints& hints_;
  std::vector<std::string>& warnings_;
};

Hints hints_from_spec(const Scalable& scalable, const MachineTemplate* machine_template, const Settings& settings) {
  Hints hints{.default_labels = {{kArchLabel, settings.default_arch}, {kOsLabel, "linux"}},
              .taints = scalable.node_taints,
              .zones = scalable.failure_domains,
              .origins = {.others = "the defaults"}};
  const auto set_label = [&](Labels& labels, const Symbol& key, const Symbol& value, const char* origin) {
    labels.set(key, value);
    hints.origins.labels[key] = origin;
  };
  if (!scalable.failure_domain.empty())
    set_label(hints.default_labels, kZoneLabel, scalable.failure_domain, "the group's failureDomain");
  if (machine_template != nullptr) {
    hints.capacity = machine_template->capacity;
    for (const auto& [name, amount] : hints.capacity.all())
      hints.origins.resources[name] = "the template's status.capacity";
    for (const auto& [key, value] :
         {std::pair(kArchLabel, machine_template->arch), std::pair(kOsLabel, machine_template->os)}) {
      if (!value.empty()) set_label(hints.labels, key, value, "the template's nodeInfo");
    }
  }
  for (const auto& [key, value] : scalable.node_labels)
    set_label(hints.labels, key, value, "the group's spec.template");
  for (const Taint& taint : hints.taints) hints.origins.taints[taint.key] = "the group's spec.template";
  if (hints.capacity.pods() == 0) hints.capacity.set(kPodSlots, kDefaultMaxPods);
  return hints;
}

}  // namespace

std::string size_annotation(const Settings& settings, std::string_view end) {
  return settings.key(fmt::format("cluster-api-autoscaler-node-group-{}-size", end));
}

Result<Bounds> read_bounds(const Scalable& scalable, const Settings& settings) {
  Bounds bounds;
  for (const auto& [end, bound] : {std::pair("min", &bounds.min), std::pair("max", &bounds.max)}) {
    const std::string key = size_annotation(settings, end);
    const std::string* text = scalable.annotation(key);
    const std::optional<int> size = text != nullptr ? parse_size(*text) : 0;
    if (!size) return invalid("annotation {} is {}; it must be a whole number, zero or more", key, quote(*text));
    *bound = *size;
  }
  if (bounds.min > bounds.max) {
    return invalid("minimum size {} is above maximum size {}; lower the minimum or raise the maximum", bounds.min,
                   bounds.max);
  }
  return bounds;
}

GroupOptions read_options(const Scalable& scalable, const Settings& settings, std::vector<std::string>& warnings) {
  GroupOptions options = settings.defaults;
  const auto read = [&](std::string_view name, auto& option, const auto& parse, std::string_view form) {
    const std::string key = settings.key(fmt::format("autoscaling-options-{}", name));
    const std::string* text = scalable.annotation(key);
    if (text == nullptr || text->empty()) return;
    if (const auto parsed = parse(to_lower(*text)); parsed && *parsed >= decltype(+*parsed){}) {
      option = *parsed;
      if constexpr (std::is_same_v<decltype(option), double&>) {
        if (const auto doubt = doubt_about_threshold("annotation " + key, option)) warnings.push_back(*doubt);
      }
    } else {
      warnings.push_back(fmt::format("ignoring annotation {}, which is {}; write {}", key, quote(*text), form));
    }
  };
  constexpr std::string_view kFraction = "a fraction such as 0.5";
  constexpr std::string_view kDuration = "a duration such as 10m";
  read("scaledownutilizationthreshold", options.utilization_threshold, parse_number, kFraction);
  read("scaledowngpuutilizationthreshold", options.gpu_utilization_threshold, parse_number, kFraction);
  read("scaledownunneededtime", options.unneeded_time, parse_duration, kDuration);
  read("scaledownunreadytime", options.unready_time, parse_duration, kDuration);
  read("maxnodeprovisiontime", options.provision_time, parse_duration, kDuration);
  read("maxnodestartuptime", options.startup_time, parse_duration, kDuration);
  return options;
}

std::optional<double> read_price(const Scalable& scalable, std::vector<std::string>& warnings) {
  const std::string* text = scalable.annotation(kPriceAnnotation);
  if (text == nullptr) return std::nullopt;
  const Result<double> price = parse_price(*text);
  if (price) return *price;
  warnings.push_back(fmt::format("ignoring annotation {}: {}", kPriceAnnotation, price.error().message));
  return std::nullopt;
}

Result<Hints> read_hints(const Scalable& scalable, const MachineTemplate* machine_template, const Settings& settings,
                         std::vector<std::string>& warnings) {
  Hints hints = hints_from_spec(scalable, machine_template, settings);
  HintReader reader(scalable, hints, warnings);
  const Result<> capacity = settings.is_machine_api() ? reader.read_machine_api_capacity() : reader.read_capacity();
  if (!capacity) return failure_of(capacity);
  reader.read_labels();
  reader.read_taints();
  reader.read_attach_limits();
  reader.read_devices();
  return hints;
}

uint64_t spec_version(const Scalable& scalable) {
  std::string text = fmt::format("{} {}", scalable.uid, scalable.template_hash);
  for (const auto& [key, value] : scalable.node_labels) text += fmt::format("\n{}={}", key, value);
  for (const Taint& taint : scalable.node_taints) text += "\n" + taint.str();
  for (const auto& [key, value] : scalable.annotations) {
    if (key.starts_with(kCapacityPrefix) || key == kDevicesAnnotation ||
        (key.starts_with(kMachineApiPrefix) && key.find("autoscal") == std::string::npos))
      text += fmt::format("\n{}={}", key, value);
  }
  return stable_hash(text);
}

}  // namespace plimsoll::clusterapi
