#include "policy/config/sources.hpp"

#include <unistd.h>

#include <cerrno>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/config/document.hpp"
#include "policy/config/inside_agent.hpp"
#include "policy/config/values.hpp"

namespace sbx::config {
namespace {

constexpr std::size_t largest_policy = 1 << 20;

Error unreadable(const std::string& path, int reason) {
  if (reason == EFBIG)
    return Error(cat("the policy ", path, " is larger than 1 MB"), "shorten it with globs");
  if (reason == EISDIR || reason == EINVAL || reason == ENXIO) {
    return Error(cat("the policy ", path, reason == EISDIR ? " is a directory" : " is not a regular file"),
                 "put a TOML file in its place");
  }
  if (reason == ENOENT && exists(path)) {
    return Error(cat("the policy ", path, " is a link to nothing"), "mend or remove the link");
  }
  return system_error(cat("read the policy ", path), reason,
                      reason == ENOENT ? "check --policy and $SBX_POLICY" : "check its path and permissions");
}

void check_audit_dir(const Statements& statements, Layer layer, const Caller& caller) {
  const Statement* dir = find_statement(statements, "audit.dir");
  if (dir == nullptr || layer == Layer::system_file) return;
  throw error_at(dir->origin, cat("audit.dir is only valid in ", caller.system_policy),
                 "remove it, and set $SBX_STATE_DIR to move your own log");
}

Statement read_flag(const FlagSetting& flag, const Context& context) {
  const Origin origin{Layer::flag, flag.flag};
  std::string key = flag.key, name;
  if (constexpr std::string_view table = "env.set."; key.starts_with(table)) {
    name = key.substr(table.size());
    key = "env.set";
  } else if (constexpr std::string_view section = "secrets."; key.starts_with(section)) {
    const std::size_t last_dot = key.rfind('.');
    name = key.substr(section.size(), last_dot - section.size());
    key = cat("secrets.*", key.substr(last_dot));
  }
  Statement statement{&key_named(key), origin};
  add_value(statement, {name, flag.value, 0, origin}, context);
  return statement;
}

}  // namespace

std::string layer_path(Layer layer, const PolicyRequest& request, const Context& context) {
  const Caller& caller = context.caller;
  const Place& place = context.place;
  if (layer == Layer::system_file) return caller.system_policy;
  if (layer == Layer::user_file) return join_path(caller.config_dir, "policy.toml");
  if (layer == Layer::workspace_file)
    return place.workspace.empty() ? "" : join_path(place.workspace, ".sbx.toml");
  const std::string named = request.file.empty() ? caller.variable("SBX_POLICY") : request.file;
  return named.empty() ? "" : absolute_path(named, place.directory);
}

bool is_absent(Layer layer, const std::string& path, const Caller& caller) {
  // The outer run hides the system's file, and keeps to it.
  if (path.empty() || (layer == Layer::system_file && is_inside_agent())) return true;
  if (layer == Layer::named_file || exists(path)) return false;
  if (errno == ENOENT || errno == ENOTDIR) return true;
  if (errno != EACCES || layer != Layer::user_file) return false;
  // After a change of user, $HOME often still names the closed home of the first.
  const auto home = status_of(caller.home);
  return !home || home->st_uid != caller.uid;
}

std::optional<FileLayer> read_layer(Layer layer, const std::string& path, const Context& context) {
  if (is_absent(layer, path, context.caller)) return std::nullopt;
  const std::optional<std::string> bytes = read_file(path, largest_policy);
  if (!bytes) throw unreadable(path, errno);
  Statements statements = parse_document(*bytes, {layer, path}, context);
  check_audit_dir(statements, layer, context.caller);
  add_implications(statements);
  return FileLayer{{layer, path, sha256_hex(*bytes)}, std::move(statements)};
}

Statements read_flags(const PolicyRequest& request, const Context& context) {
  Statements statements;
  if (!request.profile.empty())
    statements.push_back(read_flag({"profile", request.profile, "--profile"}, context));
  for (const FlagSetting& flag : request.flags) {
    if (!flag.is_default) statements.push_back(read_flag(flag, context));
  }
  add_implications(statements);
  return statements;
}

Statements read_defaults(const PolicyRequest& request, const Context& context) {
  Statements statements;
  for (const FlagSetting& flag : request.flags) {
    if (flag.is_default) statements.push_back(read_flag(flag, context));
  }
  add_implications(statements);
  return statements;
}

}  // namespace sbx::config

namespace sbx {
namespace {

std::string trust_record_path(const Caller& caller, const std::string& path) {
  return join_path(caller.state_dir, cat("trust/", sha256_hex(path)));
}

std::string trust_record(const PolicyFile& file) { return cat(file.sha256, "  ", file.path, '\n'); }

}  // namespace

bool is_trusted(const Caller& caller, const PolicyFile& file) {
  return read_file(trust_record_path(caller, file.path)) == trust_record(file);
}

void record_trust(const Caller& caller, const PolicyFile& file) {
  const std::string record = trust_record_path(caller, file.path);
  make_directories(std::string(parent_path(record)));
  replace_file(record, trust_record(file));
}

bool drop_trust(const Caller& caller, const std::string& path) {
  const std::string record = trust_record_path(caller, path);
  if (::unlink(record.c_str()) == 0) return true;
  const int reason = errno;
  if (reason == ENOENT) return false;
  throw system_error(cat("remove ", record), reason, "check the directory's permissions");
}

}  // namespace sbx
