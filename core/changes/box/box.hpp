#pragma once

#include <list>

#include "core/base/time.hpp"
#include "core/changes/box/layer.hpp"

namespace sbx::box {

struct BoxInfo {
  std::string name;
  std::string workspace;
  std::string directory;
  Time created;
};

// Throws for what cannot name a box.
void check_box_name(std::string_view name);
// Oldest first.
std::vector<BoxInfo> list_boxes(const std::string& state_dir);
// That of WORKSPACE, or else the only one of that name. Throws if there is none.
BoxInfo find_box(const std::string& state_dir, const std::string& name, const std::string& workspace);

// Changes to a workspace that are kept from the host. Nobody else can open it for as long as this lives.
// Its directory, below the state directory's boxes/, holds:
//
//   about      "sbx box 1", its name, when it was made and its workspace, each ended by a zero byte
//   guarded    the paths that any of its runs could not change, likewise
//   layers/    a Layer for each directory
//   home/      its private home
class Box {
 public:
  // Makes it if there is none.
  Box(const std::string& state_dir, const std::string& name, const std::string& workspace);
  explicit Box(BoxInfo existing);

  const BoxInfo& info() const { return info_; }
  bool is_new() const { return is_new_; }
  std::string home_store() const { return join_path(info_.directory, "home"); }

  std::list<Layer>& layers() { return layers_; }
  // Makes it if there is none.
  Layer& layer_for(const std::string& target);
  Layer* layer_holding(std::string_view path);
  bool has_changes();

  void add_guarded(const Strings& paths) const;
  Strings guarded() const;

  // Forgets its changes and its home.
  void reset();
  void remove();

 private:
  void open();

  BoxInfo info_;
  bool is_new_ = false;
  Fd lock_;
  std::list<Layer> layers_;
};

}  // namespace sbx::box
