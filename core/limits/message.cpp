#include "core/limits/message.hpp"

#include "core/limits/scratch.hpp"

namespace sbx {

std::string limit_message(const std::string& limit) {
  const std::string stopped = cat("stopped at its limit on ", replace_all(limit, "_", " "));
  if (limit == scratch_limit_name) {
    return cat(stopped, " (", format_size(scratch_bound({})), ", or ", scratch_file_bound({}),
               " files); point TMPDIR at a directory in the workspace, with -e");
  }
  return cat(stopped, "; raise limits.", limit, " or --", replace_all(limit, "_", "-"));
}

}  // namespace sbx
