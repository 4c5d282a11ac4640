#include "core/approval/grants.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/json.hpp"
#include "core/base/time.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

constexpr std::chrono::hours life_of_ask{24};
constexpr std::chrono::minutes life_of_grant{15};

}  // namespace

Fd Approvals::store(const Ask& ask) const {
  make_directories(directory_);
  sweep();
  Json object{{"key", ask.key}, {"asked", format_time(ask.asked)}, {"run", ask.run}};
  set_texts(object, "argv", ask.argv);
  set_text(object, "cwd", ask.directory);
  set_text(object, "question", ask.question);
  Fd lock(::open(path_of(ask.id, ".waiting").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!lock || ::flock(lock.get(), LOCK_EX) != 0) throw system_error("write to " + directory_, errno);
  replace_file(path_of(ask.id, ".ask"), to_json_line(object));
  return lock;
}

bool Approvals::is_waiting(const std::string& id) const {
  const Fd lock(::open(path_of(id, ".waiting").c_str(), O_RDONLY | O_CLOEXEC));
  return lock && ::flock(lock.get(), LOCK_SH | LOCK_NB) != 0;
}

std::vector<Ask> Approvals::asks() const {
  std::vector<Ask> all;
  for (const DirectoryEntry& entry : list_directory(directory_)) {
    const Json object = entry.name.ends_with(".ask")
                            ? parse_record(read_file(path_of(entry.name, ""), 64 << 20).value_or(""))
                            : Json();
    const std::string id = entry.name.substr(0, entry.name.find('.'));
    if (object.is_null()) continue;
    const Ask ask{id,
                  text_field(object, "key"),
                  list_field(object, "argv"),
                  text_field(object, "cwd"),
                  text_field(object, "question"),
                  parse_time(text_field(object, "asked")).value_or(Time()),
                  is_waiting(id),
                  text_field(object, "run")};
    if (ask.is_waiting || ask.asked + life_of_ask > current_time()) all.push_back(ask);
  }
  std::ranges::sort(all, {}, &Ask::asked);
  return all;
}

std::vector<Grant> Approvals::grants() const {
  std::vector<Grant> all;
  for (const DirectoryEntry& entry : list_directory(directory_)) {
    const std::vector<std::string_view> parts = split(entry.name, '.');
    if (parts.size() != 3 || parts[2] != "grant") continue;
    const std::string text = read_file(path_of(entry.name, "")).value_or("");
    const Time expires = parse_time(text.substr(text.find(' ') + 1)).value_or(Time());
    if (expires > current_time())
      all.push_back({std::string(parts[0]), std::string(parts[1]), expires, text.starts_with("repeats")});
  }
  std::ranges::sort(all, {}, &Grant::expires);
  return all;
}

bool Approvals::claim(const std::string& key, const std::string& own_id) const {
  std::vector<Grant> all = grants();
  std::stable_partition(all.begin(), all.end(), [&own_id](const Grant& grant) { return grant.id == own_id; });
  return std::ranges::any_of(all, [&](const Grant& grant) {
    if (grant.key != key) return false;
    return grant.covers_repeats || ((grant.id == own_id || !is_waiting(grant.id)) && revoke(grant));
  });
}

Approvals::Answer Approvals::take_answer(const Ask& ask) const {
  if (::unlink(path_of(ask.id, ".rejected").c_str()) == 0) return Answer::rejected;
  if (!claim(ask.key, ask.id)) return Answer::none;
  withdraw(ask);
  return Answer::granted;
}

Approvals::Answer Approvals::await(const Ask& ask, Duration timeout, RunDriver* driver) const {
  const auto end = std::chrono::steady_clock::now() + timeout;
  const InterruptibleSleep waiter(driver);
  for (;;) {
    if (const Answer answer = take_answer(ask); answer != Answer::none) return answer;
    if (std::chrono::steady_clock::now() >= end) return Answer::none;
    if (waiter.sleep(Duration(50))) continue;
    // A grant for this one run must not be left for the next.
    withdraw(ask);
    for (const Grant& grant : grants()) {
      if (grant.id == ask.id && !grant.covers_repeats) revoke(grant);
    }
    return Answer::called_off;
  }
}

void Approvals::withdraw(const Ask& ask) const { ::unlink(path_of(ask.id, ".ask").c_str()); }

void Approvals::take_up(const Ask& ask) const {
  if (::unlink(path_of(ask.id, ".ask").c_str()) != 0)
    throw Error("that request has just been answered", "see `sbx approvals`");
}

void Approvals::grant(const Ask& ask, std::optional<Duration> repeats_for) const {
  take_up(ask);
  grant_directly(ask, repeats_for);
}

void Approvals::grant_directly(const Ask& ask, std::optional<Duration> repeats_for) const {
  make_directories(directory_);
  replace_file(path_of({ask.id, ask.key}),
               cat(repeats_for ? "repeats " : "once ",
                   format_time(current_time() + repeats_for.value_or(life_of_grant))));
}

void Approvals::reject(const Ask& ask) const {
  take_up(ask);
  if (ask.is_waiting) replace_file(path_of(ask.id, ".rejected"), "");
}

bool Approvals::revoke(const Grant& grant) const { return ::unlink(path_of(grant).c_str()) == 0; }

std::size_t Approvals::sweep() const {
  const std::vector<Grant> valid = grants();
  const std::time_t oldest = std::chrono::system_clock::to_time_t(current_time() - life_of_ask);
  std::size_t count = 0;
  for (const DirectoryEntry& entry : list_directory(directory_)) {
    const std::string id = entry.name.substr(0, entry.name.find('.')), path = path_of(entry.name, "");
    const auto status = link_status_of(path);
    if (!status || status->st_mtime > oldest || is_waiting(id) ||
        std::ranges::find(valid, id, &Grant::id) != valid.end())
      continue;
    count += ::unlink(path.c_str()) == 0 ? 1 : 0;
  }
  return count;
}

}  // namespace sbx
