#include "core/observe/trail.hpp"

namespace sbx {
namespace {

constexpr std::size_t most_kinds = 256, most_newest = 32, most_arguments = 48, longest_word = 4096;

}  // namespace

void Trail::add(const ExecCall& call) {
  ExecCall kept{.id = call.id, .pid = call.pid, .path = call.path, .directory = call.directory};
  for (const std::string& word : call.argv) {
    if (kept.argv.size() < most_arguments || &word == &call.argv.back())
      kept.argv.push_back(word.substr(0, longest_word));
  }
  // A subcommand makes another kind, and a file's name does not.
  const bool has_subcommand = kept.argv.size() > 1 && kept.argv[1].find_first_of("./") == std::string::npos;
  if (kinds_.size() < most_kinds &&
      kinds_.insert(cat(call.path, ' ', has_subcommand ? kept.argv[1] : "")).second)
    return firsts_.push_back(std::move(kept));
  newest_.push_back(std::move(kept));
  if (newest_.size() > most_newest) newest_.pop_front();
}

void Trail::add_missed(const std::string& path) {
  if (missed_.size() < most_kinds) missed_.insert(path);
}

ExecTrail Trail::execs() const {
  ExecTrail all;
  std::ranges::merge(firsts_, newest_, std::back_inserter(all), {}, &ExecCall::id, &ExecCall::id);
  return all;
}

Strings Trail::words() const {
  Strings all;
  for (const ExecCall& call : execs()) all.insert(all.begin(), call.argv.begin(), call.argv.end());
  return all;
}

}  // namespace sbx
