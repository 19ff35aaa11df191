// What an operator asks for, beside the flags that never change: pauses, and schedules.
#pragma once

#include <map>

#include "support/schedule.h"
#include "support/symbol.h"

namespace plimsoll {

enum class Direction { Down, Up };

struct Pause {
  enum class Scope { ScaleDown, ScaleUp, All };

  Scope scope = Scope::ScaleDown;
  Symbol group;  // An id, or the last part of one. Empty for all groups.
  Time until = kNever;
  std::string reason;

  static std::optional<Scope> parse_scope(std::string_view name);
  bool stops(Direction direction) const {
    return scope == Scope::All || (scope == Scope::ScaleUp) == (direction == Direction::Up);
  }
  bool covers(const Symbol& group_id) const;
  // "scale-down of workers".
  std::string subject() const;
  // "scale-down of workers is paused until 2026-11-30T00:00:00Z: the sale".
  std::string str() const;
  bool operator==(const Pause&) const = default;
};

std::string_view name_of(Pause::Scope scope);

struct Pauses {
  std::vector<Pause> entries;      // With those that have run out.
  std::map<Symbol, Time> resumed;  // By group: when its back-offs were to be cleared.
  std::string fault;               // Why some of it cannot be read, with the way out. No group then shrinks.

  bool operator==(const Pauses&) const = default;
};

struct Schedules {
  Schedule no_scale_down;
  Schedule min_size;
  std::string fault;  // Why one of them cannot be read. Its group then does not shrink.

  bool operator==(const Schedules&) const = default;
};

}  // namespace plimsoll
