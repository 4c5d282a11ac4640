#pragma once

#include "backends/common/linked_home.hpp"

namespace sbx {

// The host's directories that the broker shows in place of /tmp, the home and the like.
class PrivateDirectories {
 public:
  PrivateDirectories(const SandboxSpec& spec, const LinkedHome& home);

  std::string temp_dir() const { return join_path(home_.scratch(), "tmp"); }
  // Without its rights, or what it guards.
  BrokerPlan plan() const;

  // Init watches them under the host's names.
  WatchList watch_list() const;
  void name_as_shown(Strings& paths) const;

  // Once the home is made.
  void make() const;
  // Before the home's scratch directory goes.
  void remove() const;

 private:
  std::string hosts_path_for(const std::string& shown) const;

  const SandboxSpec& spec_;
  const LinkedHome& home_;
  std::map<std::string, std::string, TreeOrder> directories_, caches_;
  std::string shared_memory_;
};

}  // namespace sbx
