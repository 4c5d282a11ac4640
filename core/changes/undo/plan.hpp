#pragma once

#include <map>
#include <string>

#include "core/changes/undo/recorder.hpp"

namespace sbx::undo {

struct UndoRequest {
  Strings paths;  // absolute; none is all
  bool overrides_conflicts = false;
  Bytes largest_kept = 0;  // of the files that it replaces; 0 is no limit
};

struct Refusal {
  std::string reason;
  bool force_would_help = false;
};

// What is left to do for a run's changes to be undone. Making one changes nothing.
struct UndoPlan {
  struct Step {
    Entry entry;
    box::Node now;
    // For a file that is to be moved back: where it is, and where it waits until its old place is free.
    std::string source, waiting_place;
  };

  std::map<std::string, Step, TreeOrder> steps;
  std::map<std::string, Refusal, TreeOrder> refused;
  Strings remarks;
};

// BEGUN is what an earlier undo of the same run has changed before it was cut short.
UndoPlan plan_undo(const Recording& recording, const std::string& run, const UndoRequest& request,
                   const Changes& begun);

}  // namespace sbx::undo
