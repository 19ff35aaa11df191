// Amounts of resources in the scheduler's units: millicores of CPU, and whole units of everything else.
#pragma once

#include <string>
#include <vector>

#include "scaling/model/quantity.h"
#include "support/symbol.h"

namespace plimsoll {

inline const Symbol kCpu = "cpu";
inline const Symbol kMemory = "memory";
inline const Symbol kPodSlots = "pods";
inline const Symbol kEphemeralStorage = "ephemeral-storage";

class Resources {
 public:
  using Amount = std::pair<Symbol, int64_t>;

  Resources() = default;
  Resources(std::initializer_list<Amount> amounts);

  int64_t cpu() const { return cpu_; }
  int64_t memory() const { return memory_; }
  int64_t pods() const { return pods_; }
  // Everything but those three, by name. None is zero.
  const std::vector<Amount>& others() const { return others_; }
  // Every amount that is not zero.
  std::vector<Amount> all() const;

  int64_t get(const Symbol& name) const;
  void set(const Symbol& name, int64_t amount);
  // Ignores names that the scheduler ignores, and counts a negative quantity as none.
  void set(const Symbol& name, Quantity quantity);

  Resources& operator+=(const Resources& other) { return add(other, 1); }
  Resources& operator-=(const Resources& other) { return add(other, -1); }
  Resources& add(const Resources& other, int64_t times);
  // Takes the larger amount of each resource.
  void raise_to(const Resources& other);

  bool operator==(const Resources&) const = default;

 private:
  int64_t cpu_ = 0;
  int64_t memory_ = 0;
  int64_t pods_ = 0;
  std::vector<Amount> others_;
};

// A device such as a GPU, which a plugin announces some time after its node has joined.
bool is_extended(const Symbol& resource);
bool is_gpu(const Symbol& resource);

// For people: "1500m", "7.5Gi", "2".
std::string format_amount(const Symbol& resource, int64_t amount);

}  // namespace plimsoll
