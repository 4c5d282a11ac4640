#include "policy/config/trust.hpp"

#include <unistd.h>

#include <cerrno>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"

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
