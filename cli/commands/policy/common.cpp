#include "cli/commands/policy/common.hpp"

#include "cli/options.hpp"
#include "core/base/escape.hpp"
#include "core/redact/redactor.hpp"

namespace sbx {

std::vector<Option> policy_report_options() {
  std::vector<Option> options = policy_options();
  options.push_back(json_option);
  return options;
}

std::vector<Option> workspace_report_options() {
  return {{"workspace", "DIR", "the project (default: the one around the current directory)"},
          {"directory", "DIR", "act as if started there", 'C'},
          json_option};
}

std::string workspace_policy_path(const config::Context& context) {
  std::string path = layer_path(Layer::workspace_file, {}, context);
  if (!path.empty()) return path;
  throw Error(cat(shell_quote(context.place.directory), " is not a project directory"),
              "change to one, or name it with --workspace");
}

config::FileReview review_as_a_run_would(Layer layer, const std::string& path,
                                         const config::Context& context) {
  config::FileReview review = review_file(layer, path, context);
  check_accepted_gaps(review.alone.sandbox);
  const Redactor compiles_patterns({}, review.alone.audit.redact);
  return review;
}

}  // namespace sbx
