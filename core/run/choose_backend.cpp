#include "core/run/choose_backend.hpp"

#include "core/base/digest.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

Backends candidates_for(const Backends& backends, const SandboxPolicy& policy) {
  const Setting<std::string>& named = policy.backend;
  Backends candidates;
  Strings names{"auto"};
  for (const Backend* backend : backends) {
    names.emplace_back(backend->name);
    const bool is_admitted = backend->abilities.confines || !policy.require.value;
    if (backend->name == named.value && !is_admitted) {
      throw Error(cat("backend ", backend->name, " (", named.origin.describe(), ") contradicts require (",
                      policy.require.origin.describe(), ')'),
                  "drop one of the two");
    }
    const bool is_tried =
        named.value == "auto" && (!backend->abilities.needs_image || !policy.image.value.empty());
    if (is_admitted && (is_tried || backend->name == named.value)) candidates.push_back(backend);
  }
  if (candidates.empty()) {
    throw Error(cat("this sbx has no backend ", named.value, " (", named.origin.describe(), ')'),
                cat("use one of ", join(names, ", ")));
  }
  return candidates;
}

std::optional<Error> refusal_for(const Backend& backend, const std::vector<Gap>& gaps,
                                 const SandboxPolicy& policy) {
  for (const Gap& gap : gaps) {
    if (!gap.request || !gap.request->origin.is_request() || is_accepted(gap, policy)) continue;
    return Error(cat("backend ", backend.name, " cannot enforce ", gap.request->value, " (",
                     gap.request->origin.describe(), "): ", gap.summary),
                 cat(gap.cure, ", or add \"", gap.id, "\" to sandbox.accept_gaps"));
  }
  return std::nullopt;
}

}  // namespace

bool is_accepted(const Gap& gap, const SandboxPolicy& policy) {
  return std::ranges::any_of(policy.accept_gaps,
                             [&gap](const auto& accepted) { return accepted.value == gap.id; });
}

Choice choose_backend(const Backends& backends, const SandboxSpec& spec, const SandboxPolicy& policy,
                      const std::function<void()>& meanwhile, std::unique_ptr<HeadStart> head_start) {
  Choice choice;
  Strings faults;
  std::optional<Error> first_refusal;
  for (const Backend* backend : candidates_for(backends, policy)) {
    choice.backend = backend;
    choice.gaps = backend->gaps(spec);
    const std::optional<Error> refusal =
        spec.held.empty() || backend->abilities.holds_changes
            ? refusal_for(*backend, choice.gaps, policy)
            : Error(cat("backend ", backend->name, " cannot hold changes back"),
                    "use native, landlock or bubblewrap");
    if (refusal) {
      if (!first_refusal) first_refusal = refusal;
      choice.passed_over.push_back(refusal->what());
      continue;
    }
    // A sandbox that cannot do all that was asked is no reason to go without one.
    if (first_refusal && !backend->abilities.confines) break;
    try {
      if (backend != backends.front()) head_start.reset();
      choice.sandbox = head_start ? head_start->complete(spec) : backend->prepare(spec);
      meanwhile();
      choice.sandbox->await_viable();
      return choice;
    } catch (const Unavailable& fault) {
      choice.sandbox.reset();
      if (policy.backend.value != "auto")
        throw Error(cat("backend ", backend->name, " does not work here: ", fault.what()), fault.cure());
      faults.push_back(cat(backend->name, ": ", fault.what()));
      choice.passed_over.push_back(faults.back());
      trace(cat("passing over ", faults.back()));
    }
  }
  if (first_refusal) throw Error(*first_refusal);
  throw Error(cat("a sandbox is required (", policy.require.origin.describe(), ") and none works here (",
                  join(faults, "; "), ')'),
              "`sbx doctor` says how to mend that");
}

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
  const auto& first = *std::ranges::find(choice.gaps, ids.front(), &Gap::id);
  warn(cat("backend ", backend, " has gaps here: ", join(ids, ", "), " (",
           ids.size() > 1 ? cat(first.id, ": ", first.summary) : std::string(first.summary),
           "); `sbx doctor` explains them. This is said once for this workspace"));
}

}  // namespace sbx
