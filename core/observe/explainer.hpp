#pragma once

#include <map>
#include <set>
#include <unordered_set>

#include "core/model/backend.hpp"
#include "core/model/denial.hpp"
#include "core/model/events.hpp"
#include "core/model/sandbox_spec.hpp"
#include "core/observe/obstacle.hpp"

namespace sbx {

// Collects what a traced command could not do, and turns that into advice.
class Explainer {
 public:
  Explainer(const SandboxSpec& spec, bool sees_files, StatusInside status_inside)
      : spec_(spec), sees_files_(sees_files), status_inside_(std::move(status_inside)) {}

  void observe(const FileAccess& access);
  // The kernel opens a script's interpreter by itself, where no trace sees it.
  void observe_exec(const ExecCall& call);

  // Those that connected to such a port.
  Strings programs_at(int port) const;
  // HOSTS are the denials of the network, and RENAMES those of a box.
  Explanation conclude(const Completion& completion, std::vector<Denial> hosts, std::vector<Denial> renames);

 private:
  struct Finding {
    Obstacle obstacle;
    Strings programs;
  };

  void add(Obstacle obstacle, const std::string& program);
  std::vector<Denial> grouped(bool has_failed) const;
  Denial denial_for(const std::vector<const Finding*>& group) const;
  bool is_too_wide(const std::string& directory) const;
  bool is_credential(const std::string& path) const;

  const SandboxSpec& spec_;
  bool sees_files_;
  StatusInside status_inside_;
  std::unordered_set<std::string> seen_;
  std::map<std::pair<std::string, bool>, Finding> findings_;  // by path, and whether it is a write
  std::map<int, Strings> programs_by_port_;
  std::set<std::string> project_files_;  // some of those that were read
};

// No trace shows which variables a program reads, so their names are looked for in what it was given.

// The caller's variables that the command does not get, but for a shell's own book-keeping.
Strings withheld_variables(const SandboxSpec& spec);
// Those of NAMES that its arguments or FILES mention.
std::vector<Denial> mentioned_variables(const Strings& names, const SandboxSpec& spec,
                                        const std::set<std::string>& files);

}  // namespace sbx
