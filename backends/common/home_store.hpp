#pragma once

#include <string>

#include "core/model/sandbox_spec.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

// A private home that is kept between runs, in use for as long as this lives. The store holds:
//
//   workspace        the path of the workspace that it belongs to
//   LAYOUT/          the home itself; backends populate it in ways that do not mix, so each way has its own
//   LAYOUT.placed    what sbx has put there (mount points, links, copies), as zero-ended names
//   LAYOUT.copies    the digest and zero-ended name of each copy, as it was put there
//   overlays/        see OverlayStore
class HomeStore {
 public:
  // PLACED names, relative to the home, what this run will put there. What earlier runs put there and this
  // one does not is taken away if no other run is using the home, so that no empty file poses as a host's.
  HomeStore(const SandboxSpec& spec, std::string_view layout, const Strings& placed);

  // False if the spec wants a temporary home.
  explicit operator bool() const { return static_cast<bool>(lock_); }
  const std::string& path() const { return path_; }

  // Contents, by name. What a command has made of one lasts until the host's changes.
  using Copies = std::map<std::string, std::string>;
  void place_copies(const Copies& copies, const std::optional<Identity>& owner = {}) const;

 private:
  void remove_stale_placements(const Strings& placed) const;

  std::string path_;
  Fd lock_;
};

}  // namespace sbx
