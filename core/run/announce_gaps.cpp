#include <algorithm>

#include "core/base/digest.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/run/announce_gaps.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

// Those of IDS that have not been announced here yet. Where that cannot be remembered, all of them, always.
Strings take_unannounced(const Strings& ids, const std::string& marker) {
  const std::string announced = read_file(marker).value_or("");
  Strings fresh = ids;
  std::erase_if(fresh,
                [known = split(announced, '\n')](const std::string& id) { return contains(known, id); });
  if (fresh.empty()) return fresh;
  try {
    make_directories(std::string(parent_path(marker)));
    replace_file(marker, cat(announced, join(fresh, "\n"), '\n'));
  } catch (const Error& failure) {
    trace(failure.message());
  }
  return fresh;
}

}  // namespace

void announce_gaps(const Choice& choice, const SandboxPolicy& policy, Risk risk, const Caller& caller,
                   const Place& place) {
  if (!choice.backend->abilities.confines && policy.backend.value == "auto") {
    if (risk == Risk::low) return;
    return warn(
        "no sandbox works here, so this command runs without one; `sbx doctor` says why, and --require "
        "refuses instead");
  }
  Strings ids;
  for (const Gap& gap : choice.gaps) {
    if (is_accepted(gap, policy)) continue;
    ids.emplace_back(gap.id);
    if (gap.request) {
      warn(cat("backend ", choice.backend->name, " does not enforce ", gap.request->value, " (",
               gap.request->origin.describe(), "); ", gap.cure, ", or add \"", gap.id,
               "\" to sandbox.accept_gaps"));
    }
  }
  if (ids.empty()) return;
  const std::string_view backend = choice.backend->name;
  ids = take_unannounced(
      ids, cat(caller.state_dir, "/announced/", sha256_hex(place.workspace).substr(0, 24), '.', backend));
  if (ids.empty()) return;
  Strings phrases;
  std::string_view cause;
  for (const Gap& gap : choice.gaps) {
    if (!contains(ids, gap.id)) continue;
    phrases.push_back(cat(gap.summary, " (", gap.id, ')'));
    if (cause.empty()) cause = cause_of(gap);
  }
  warn(cat(cause, cause.empty() ? "" : ", so ", "backend ", backend, " has gaps here: ", join(phrases, "; "),
           ". This is said once for this workspace; `sbx doctor` says more"));
}

}  // namespace sbx
