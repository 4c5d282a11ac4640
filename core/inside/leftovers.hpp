#pragma once

#include <map>

#include "core/model/leftovers.hpp"
#include "core/sys/files.hpp"

namespace sbx {

// Tells what a command has left behind that the host will not see. To be made just before it starts.
class LeftoverWatch {
 public:
  explicit LeftoverWatch(const WatchList& list);

  // Once all its processes have ended.
  Strings written() const;
  Strings discarded() const;

 private:
  // By path: text that changes when the file does.
  using Versions = std::map<std::string, std::string>;

  Versions stamps() const;
  void add_stamps(Versions& versions, const std::string& path, std::size_t most) const;
  Versions contents() const;

  const WatchList& list_;
  FileTime started_ = last_tick();
  Versions stamps_, contents_;
};

// Their names, each once.
Strings programs_among(const std::vector<pid_t>& processes);
// Whether anything in this network namespace has tried an address that it has no route to.
bool has_lacked_route();

}  // namespace sbx
