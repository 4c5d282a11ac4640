#include "policy/credentials/sign_in.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"
#include "policy/settings/agent_settings.hpp"

namespace sbx {
namespace {

Json stored_object(const std::string& path) {
  Json object = parse_agents_json(read_file(path, 256 << 20).value_or(""));
  return object.is_null() ? Json::object() : std::move(object);
}

Json object_at(const Json& object, std::string_view key) {
  const Json* found = find_field(object, key);
  return found != nullptr && found->is_object() ? *found : Json::object();
}

// An agent may write its keys in any order.
bool is_same_sign_in(const Json& a, const Json& b) { return nlohmann::json(a) == nlohmann::json(b); }

// NAME in each of the homes that backends keep in STORE, the newest first. None is reached through a link.
std::vector<std::pair<std::string, Fd>> files_in_homes(const std::string& store, std::string_view name) {
  std::multimap<FileTime, std::pair<std::string, Fd>, std::greater<>> found;
  const std::string real = real_path(store).value_or(store);
  for (const DirectoryEntry& home : list_directory(real)) {
    const std::string path = cat(real, '/', home.name, '/', name);
    Fd file = open_without_links(AT_FDCWD, path);
    if (struct stat status{}; file && ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode))
      found.emplace(file_time(status.st_mtim), std::pair(path, std::move(file)));
  }
  std::vector<std::pair<std::string, Fd>> files;
  for (auto& [time, file] : found) files.push_back(std::move(file));
  return files;
}

// Empty where there is no such file, and null where it is half written.
Json object_in_home(const std::string& store, std::string_view name) {
  const auto files = files_in_homes(store, name);
  if (files.empty()) return Json::object();
  return parse_agents_json(read_file(cat("/proc/self/fd/", files[0].second.get()), 32 << 20).value_or(""));
}

void remove_from_homes(const std::string& store, std::string_view name) {
  for (const auto& [path, file] : files_in_homes(store, name)) {
    const Fd directory = open_without_links(AT_FDCWD, std::string(parent_path(path)));
    ::unlinkat(directory.get(), std::string(base_name(path)).c_str(), 0);
  }
}

Fd lock_sign_ins(const std::string& directory) {
  make_directories(directory);
  Fd lock(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock || retry([&lock] { return ::flock(lock.get(), LOCK_EX); }) != 0)
    throw system_error(cat("lock ", directory), errno, "check its permissions");
  return lock;
}

}  // namespace

std::string SignIn::shared_path() const { return cat(state_dir_, "/sign-ins/", agent_.name, ".json"); }

std::string SignIn::record_path(const std::string& store) const {
  return cat(store, "/sign-in-", agent_.name, ".json");
}

void SignIn::collect(const std::string& store, bool has_ended) const {
  if (!exists(record_path(store))) return;
  const Json before = stored_object(record_path(store));
  Json shared = stored_object(shared_path()), given = object_at(before, "given"),
       seen = object_at(before, "seen");
  bool has_news = false;
  for (const auto& [file, keys] : tools::keys_of_files(agent_.sign_in)) {
    const Json whole = object_in_home(store, file), now = only_keys(whole, keys);
    // What was given may never have arrived.
    const bool may_be_old = !has_ended && (now.empty() || is_same_sign_in(now, object_at(seen, file)));
    if (whole.is_null() || may_be_old || is_same_sign_in(now, object_at(given, file))) continue;
    for (Json* record : {&shared, &given, &seen}) (*record)[std::string(file)] = now;
    has_news = true;
  }
  if (!has_news) return;
  replace_file(shared_path(), shared.dump());
  replace_file(record_path(store), Json{{"given", given}, {"seen", seen}}.dump());
}

void SignIn::lend(SandboxSpec& spec) const {
  const std::string& store = spec.home.store;
  if (store.empty()) return;
  const Fd lock = lock_sign_ins(std::string(parent_path(shared_path())));
  const std::string homes(parent_path(store));
  for (const DirectoryEntry& home : list_directory(homes)) collect(join_path(homes, home.name), false);

  const Json shared = stored_object(shared_path());
  Json seen = Json::object();
  std::vector<StandInFile>& copies = spec.files.stand_ins;
  for (const auto& [file, keys] : tools::keys_of_files(agent_.sign_in)) {
    const std::string inside = join_path(spec.home.path, file);
    if (spec.files.shows(inside)) continue;
    Json whole = object_in_home(store, file);
    if (whole.is_null()) whole = Json::object();
    seen[std::string(file)] = only_keys(whole, keys);
    for (const std::string& key : keys) whole.erase(key);
    if (const auto copy = std::ranges::find(copies, inside, &StandInFile::path); copy != copies.end()) {
      whole.update(parse_agents_json(copy->content));
      copies.erase(copy);
    }
    whole.update(object_at(shared, file));
    if (whole.empty()) {
      remove_from_homes(store, file);
    } else {
      copies.push_back({.path = inside, .content = whole.dump(2) + '\n', .is_writable = true});
    }
  }
  make_directories(store);
  replace_file(record_path(store), Json{{"given", shared}, {"seen", seen}}.dump());
}

void SignIn::take_back(const std::string& store) const {
  if (store.empty()) return;
  const Fd lock = lock_sign_ins(std::string(parent_path(shared_path())));
  collect(store, true);
}

}  // namespace sbx
