// Taints and tolerations, and which taints are passing states rather than part of a group's nature.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/symbol.h"

namespace plimsoll {

// `Any` is the empty effect. On a taint it stands for one that the scheduler ignores.
enum class Effect { Any, NoSchedule, PreferNoSchedule, NoExecute };

Effect parse_effect(std::string_view name);
std::string_view name_of(Effect effect);

struct Taint {
  Symbol key;
  Symbol value;
  Effect effect = Effect::Any;

  bool repels() const { return effect == Effect::NoSchedule || effect == Effect::NoExecute; }
  std::string str() const;
  auto operator<=>(const Taint&) const = default;
};

// From "key=value:Effect", "key:Effect" or "key". Empty if it is malformed.
std::optional<Taint> parse_taint(std::string_view text);

struct Toleration {
  // `Compare` is Lt or Gt, which match nothing while their feature gate is off.
  enum class Match { Equal, Exists, Compare };

  Symbol key;
  Match match = Match::Equal;
  Symbol value;
  Effect effect = Effect::Any;

  bool tolerates(const Taint& taint) const;
  auto operator<=>(const Toleration&) const = default;
};

// The first taint that keeps such a pod away, or null.
const Taint* first_untolerated(std::span<const Taint> taints, std::span<const Toleration> tolerations);

const Taint* find_taint(std::span<const Taint> taints, const Symbol& key);
// Replaces the taint with the same key and effect, or appends.
void put_taint(std::vector<Taint>& taints, const Taint& taint);

inline const Symbol kToBeDeletedTaint = "ToBeDeletedByClusterAutoscaler";
inline const Symbol kDeletionCandidateTaint = "DeletionCandidateOfClusterAutoscaler";

enum class TaintRole {
  Lasting,         // A new node of the group may have it too.
  Starting,        // The node is not ready while it has it.
  LikelyStarting,  // By its name. A new node is waited for while it has it, and an old one is not called unready.
  Passing,         // Says something about this node only.
};

struct TaintSettings {
  std::vector<std::string> startup_keys;
  std::vector<std::string> startup_prefixes;
  std::vector<std::string> status_keys;

  TaintRole role_of(const Taint& taint) const;
};

}  // namespace plimsoll
