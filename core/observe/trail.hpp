#pragma once

#include <deque>
#include <set>

#include "core/model/notice.hpp"

namespace sbx {

// Remembers enough of a run's execs to tell afterwards what it was after: the first of each kind, and the
// newest.
class Trail {
 public:
  void add(const ExecCall& call);
  // A program that was not there.
  void add_missed(const std::string& path);

  ExecTrail execs() const;
  // All their arguments, the newest first.
  Strings words() const;
  const std::set<std::string>& missed() const { return missed_; }
  // 0 where execs are not traced.
  pid_t command_pid() const { return firsts_.empty() ? 0 : firsts_.front().pid; }

 private:
  ExecTrail firsts_;
  std::set<std::string> kinds_, missed_;
  std::deque<ExecCall> newest_;
};

}  // namespace sbx
