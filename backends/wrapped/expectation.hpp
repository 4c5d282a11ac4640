#pragma once

#include <tuple>

#include "core/model/sandbox_spec.hpp"

namespace sbx {

// A helper may pass over what it does not understand, so the view that it has built is checked from inside.
struct Expectation {
  enum class Kind { writable, read_only, mount_point, hidden, own_namespace };
  // The host's file, which is what must or must not be at the path.
  struct Facts {
    Kind kind = Kind::hidden;
    dev_t device = 0;
    ino_t inode = 0;
  };

  std::string path;
  Facts facts;

  auto fields() { return std::tie(path, facts); }
};

// Outside. Passes over a path that is not there.
void expect(std::vector<Expectation>& list, Expectation::Kind kind, const std::string& path);
// The namespaces, and each rule and pinned directory of the view.
std::vector<Expectation> expectations_of(const SandboxSpec& spec);

// Inside. Throws for the first that is not met.
void check_expectations(const std::vector<Expectation>& list);

// Inside, as root. Firejail hides a file behind an empty one that root may read, and git would take that for
// the file's new content.
void seal_hidden_files(const std::vector<Expectation>& list);

}  // namespace sbx
