#pragma once

#include <optional>
#include <set>
#include <string_view>

#include "core/model/policy.hpp"

namespace sbx::judging {

class Call;
class Matcher;

// How far the commands before a | have come through the patterns that have one. A stage is known by its place
// in the policy's text.
class Pipe {
 public:
  // Notes a command that writes into it. A mere wrapper writes nothing of its own.
  void take(const Call& call, const Matcher& matches, const Policy& policy, bool is_wrapper);
  // What has gone through EARLIER may come through this too.
  void pass_on(const Pipe& earlier) { reached_.insert(earlier.reached_.begin(), earlier.reached_.end()); }

  // Whether the stages before STAGE have been met, with whatever beside and between them.
  bool reaches(std::string_view stage) const { return reached_.contains(stage.data()); }
  // Whether those stages of an allow pattern spell out all that has written into it.
  bool is_spelled_before(std::string_view stage) const {
    return spelled_ && spelled_->contains(stage.data());
  }

 private:
  using Stages = std::set<const char*>;

  void advance(std::string_view pattern, const Call& call, const Matcher& matches);

  Stages reached_;
  std::optional<Stages> spelled_;
};

}  // namespace sbx::judging
