#include "core/run/choose_backend.hpp"

#include "core/base/messages.hpp"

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
                     gap.request->origin.describe(), "): ", cause_of(gap),
                     cause_of(gap).empty() ? "" : ", so ", gap.summary),
                 cat(cause_of(gap).empty() ? gap.cure : "run it with one sandbox less", ", or add \"", gap.id,
                     "\" to sandbox.accept_gaps"));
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

}  // namespace sbx
