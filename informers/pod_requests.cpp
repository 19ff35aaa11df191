#include "informers/pod_requests.h"

#include <algorithm>

#include "informers/common_fields.h"

namespace plimsoll {
namespace {

using kube::Field;
using kube::Value;
using Amounts = PodRequests::Amounts;
using Container = PodRequests::Container;

bool has(const Amounts& amounts, std::string_view name) {
  return std::ranges::count(amounts, name, &Amounts::value_type::first) > 0;
}

Quantity& amount_of(Amounts& amounts, std::string_view name) {
  auto* const found = std::ranges::find(amounts, name, &Amounts::value_type::first);
  return found != amounts.end() ? found->second : amounts.emplace_back(name, Quantity()).second;
}

void add(Amounts& total, const Amounts& more) {
  for (const auto& [name, quantity] : more) {
    Quantity& sum = amount_of(total, name);
    sum = sum + quantity;
  }
}

void raise(Amounts& amounts, const Amounts& other) {
  for (const auto& [name, quantity] : other) {
    Quantity& largest = amount_of(amounts, name);
    largest = std::max(largest, quantity);
  }
}

void read_entries(Amounts& amounts, const Value& map) {
  map.for_entries([&](std::string_view name, const Value& value) { amount_of(amounts, name) = read_quantity(value); });
}

Amounts read_amounts(const Value& parent, std::string_view name, uint32_t number) {
  Amounts amounts;
  parent.for_field(name, number, [&](const Value& map) { read_entries(amounts, map); });
  return amounts;
}

Amounts requests_of(const Value& resources) { return read_amounts(resources, "requests", 2); }
Amounts limits_of(const Value& resources) { return read_amounts(resources, "limits", 1); }

// What the kubelet has granted. Absent until the status reports resources.
std::optional<Amounts> granted(const Value& status, uint32_t resources_number, uint32_t allocated_number) {
  std::optional<Amounts> amounts;
  status.for_field("resources", resources_number, [&](const Value& resources) { amounts = requests_of(resources); });
  if (amounts) raise(*amounts, read_amounts(status, "allocatedResources", allocated_number));
  return amounts;
}

constexpr Field<Container> kContainer[] = {
    {"name", 1, [](Container& c, const Value& v) { c.name = v.text(); }},
    {"ports", 6, [](Container& c, const Value& v) { c.ports.push_back(v); }},
    {"resources", 8,
     [](Container& c, const Value& v) {
       c.resources = v;
       c.requests = requests_of(v);
     }},
    {"restartPolicy", 24, [](Container& c, const Value& v) { c.is_sidecar = c.is_init && v.text() == "Always"; }},
    {"restartPolicyRules", 25,
     [](Container& c, const Value& v) {
       c.restarts_all = c.restarts_all || v.text_of("action", 1) == "RestartAllContainers";
     }},
};

struct Port {
  int64_t host = 0;
  int64_t container = 0;
  std::string_view protocol;
  std::string_view address;
};

constexpr Field<Port> kPort[] = {
    {"hostPort", 2, [](Port& p, const Value& v) { p.host = v.integer(); }},
    {"containerPort", 3, [](Port& p, const Value& v) { p.container = v.integer(); }},
    {"protocol", 4, [](Port& p, const Value& v) { p.protocol = v.text(); }},
    {"hostIP", 5, [](Port& p, const Value& v) { p.address = v.text(); }},
};

}  // namespace

void PodRequests::add_container(const Value& container, bool is_init) {
  container.read_into(containers_.emplace_back(Container{.is_init = is_init}), kContainer);
}

void PodRequests::add_overhead(const Value& map) { read_entries(overhead_, map); }

void PodRequests::apply_status(const Value& status, bool resize_is_infeasible) {
  const auto apply = [&](const Value& container_status) {
    const std::optional<Amounts> amounts = granted(container_status, 11, 10);
    if (!amounts) return;
    auto* const container = std::ranges::find(containers_, container_status.text_of("name", 1), &Container::name);
    if (container == containers_.end() || (container->is_init && !container->is_sidecar)) return;
    if (resize_is_infeasible) container->requests.clear();
    raise(container->requests, *amounts);
  };
  status.for_field("containerStatuses", 8, apply);
  status.for_field("initContainerStatuses", 10, apply);
  if (pod_resources_) pod_status_ = granted(status, 20, 19);
  resize_is_infeasible_ = resize_is_infeasible;
}

Resources PodRequests::effective(PodSource source) {
  Amounts total;
  Amounts sidecars;
  Amounts init_peak;
  for (Container& container : containers_) {
    if (source == PodSource::Template && container.resources) {
      for (const auto& limit : limits_of(*container.resources)) {
        if (!has(container.requests, limit.first)) container.requests.push_back(limit);
      }
    }
    if (container.is_sidecar) add(sidecars, container.requests);
    if (!container.is_init || container.is_sidecar) {
      add(total, container.requests);
    } else {
      Amounts while_it_runs = sidecars;
      add(while_it_runs, container.requests);
      raise(init_peak, while_it_runs);
    }
  }
  raise(total, init_peak);
  for (const auto& [name, quantity] : pod_level(source, total)) amount_of(total, name) = quantity;
  add(total, overhead_);

  Resources requests;
  for (const auto& [name, quantity] : total) requests.set(name, quantity);
  requests.set(kPodSlots, 1);
  return requests;
}

Amounts PodRequests::pod_level(PodSource source, const Amounts& from_containers) const {
  if (!pod_resources_) return {};
  Amounts amounts = requests_of(*pod_resources_);
  if (source == PodSource::Template) {
    for (const auto& limit : limits_of(*pod_resources_)) {
      if (!has(amounts, limit.first) && !has(from_containers, limit.first)) amounts.push_back(limit);
    }
  }
  Amounts from_status = pod_status_.value_or(Amounts());
  for (auto& [name, quantity] : amounts) {
    if (!has(from_status, name)) continue;
    quantity = std::max(resize_is_infeasible_ ? Quantity() : quantity, amount_of(from_status, name));
  }
  const auto unsupported = std::ranges::remove_if(amounts, [](const auto& amount) {
    return amount.first != "cpu" && amount.first != "memory" && !amount.first.starts_with("hugepages-");
  });
  amounts.erase(unsupported.begin(), unsupported.end());
  return amounts;
}

std::vector<HostPort> PodRequests::host_ports(bool from_container_ports) const {
  std::vector<HostPort> ports;
  for (const Container& container : containers_) {
    if (container.is_init && !container.is_sidecar) continue;
    for (const Value& value : container.ports) {
      const Port port = value.read(kPort);
      const int64_t number = port.host == 0 && from_container_ports ? port.container : port.host;
      if (number <= 0) continue;
      ports.push_back({port.address == "0.0.0.0" ? "" : port.address, port.protocol.empty() ? "TCP" : port.protocol,
                       static_cast<int>(number)});
    }
  }
  return ports;
}

bool PodRequests::restarts_all_containers() const { return std::ranges::any_of(containers_, &Container::restarts_all); }

}  // namespace plimsoll
