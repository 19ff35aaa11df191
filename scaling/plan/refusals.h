// What each group says to one kind of pod. It is kept as codes that many kinds share, and spelt out on demand.
#pragma once

#include <set>

#include "scaling/plan/reasons.h"

namespace plimsoll {

class NodeTemplate;

// One group's answer, without the values that its sentence will show.
struct GroupVerdict {
  enum class Kind : uint8_t { Fits, Rejects, RejectsUnlessProven, NextIsElsewhere };

  Kind kind = Kind::Fits;
  Rule rule{};
  const char* wording = nullptr;
  Symbol subject;

  bool operator==(const GroupVerdict&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const GroupVerdict& verdict) {
    return Hash::combine(std::move(hash), verdict.kind, verdict.rule, verdict.subject);
  }
};

// What a group's answers to all pods have in common.
struct GroupStanding {
  GroupId id;
  std::shared_ptr<const NodeTemplate> node_template;
  std::optional<Refusal> obstacle;  // To one more node.

  // Empty if one more node could be bought, and would take the pod.
  std::optional<Refusal> refusal(const GroupVerdict& verdict, const SharedShape& shape) const;
};

// The template is null for a rejection that holds on every node.
Sentence sentence_for(Rejection rejection, SharedShape shape, std::shared_ptr<const NodeTemplate> node_template);

class Refusals {
 public:
  struct Verdicts {
    std::shared_ptr<const std::vector<GroupStanding>> groups;
    std::vector<GroupVerdict> by_group;
    std::set<Limit> limits;  // That stop a group which the pod fits.
  };

  Refusals() = default;
  Refusals(std::shared_ptr<const Verdicts> verdicts, SharedShape shape)
      : verdicts_(std::move(verdicts)), shape_(std::move(shape)) {}

  bool empty() const { return !verdicts_; }
  size_t size() const { return empty() ? 0 : verdicts_->by_group.size(); }
  // In the order of the plan's groups.
  Refusal operator[](size_t group) const;
  std::set<Limit> limits() const { return empty() ? std::set<Limit>() : verdicts_->limits; }

  // A plan can hold millions, which nobody would read. Past a bound, they are listed only by `explain`.
  void make_brief() { is_brief_ = true; }
  std::vector<Refusal> listed() const;
  std::string str() const;

  // Those that are equal read the same.
  bool operator==(const Refusals& other) const;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Refusals& refusals) {
    return Hash::combine(std::move(hash), refusals.hash());
  }

 private:
  size_t hash() const;
  std::string in_brief() const;

  std::shared_ptr<const Verdicts> verdicts_;
  SharedShape shape_;
  bool is_brief_ = false;
};

}  // namespace plimsoll
