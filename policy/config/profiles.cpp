#include "policy/config/profiles.hpp"

#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/config/values.hpp"
#include "policy/tools/tools.hpp"

namespace sbx::config {
namespace {

struct ProfileRow {
  std::string_view profile;
  std::string_view key;
  std::string_view values;  // separated by spaces
};

constexpr std::string_view env_files =
    "$WORKSPACE/**/.env $WORKSPACE/**/.env.* $WORKSPACE/**/.env~ $WORKSPACE/**/#.env#";

// By name: both systems keep tokens under the same prefixes, and GitLab's in CI_REPOSITORY_URL too.
constexpr std::string_view github_variables =
    "GITHUB_ACTION GITHUB_ACTIONS GITHUB_ACTOR GITHUB_ACTOR_ID GITHUB_API_URL GITHUB_BASE_REF "
    "GITHUB_EVENT_NAME GITHUB_EVENT_PATH GITHUB_GRAPHQL_URL GITHUB_HEAD_REF GITHUB_JOB GITHUB_OUTPUT "
    "GITHUB_REF "
    "GITHUB_REF_NAME GITHUB_REF_PROTECTED GITHUB_REF_TYPE GITHUB_REPOSITORY GITHUB_REPOSITORY_ID "
    "GITHUB_REPOSITORY_OWNER GITHUB_RUN_ATTEMPT GITHUB_RUN_ID GITHUB_RUN_NUMBER GITHUB_SERVER_URL "
    "GITHUB_SHA GITHUB_STEP_SUMMARY GITHUB_TRIGGERING_ACTOR GITHUB_WORKFLOW GITHUB_WORKFLOW_REF "
    "GITHUB_WORKFLOW_SHA GITHUB_WORKSPACE RUNNER_ARCH RUNNER_DEBUG RUNNER_ENVIRONMENT RUNNER_NAME RUNNER_OS";
constexpr std::string_view gitlab_variables =
    "GITLAB_CI CI_API_V4_URL CI_COMMIT_BEFORE_SHA CI_COMMIT_BRANCH CI_COMMIT_REF_NAME "
    "CI_COMMIT_REF_PROTECTED CI_COMMIT_REF_SLUG CI_COMMIT_SHA CI_COMMIT_SHORT_SHA CI_COMMIT_TAG "
    "CI_COMMIT_TIMESTAMP CI_COMMIT_TITLE CI_DEFAULT_BRANCH CI_ENVIRONMENT_NAME CI_JOB_ID CI_JOB_NAME "
    "CI_JOB_STAGE CI_JOB_URL CI_MERGE_REQUEST_DIFF_BASE_SHA CI_MERGE_REQUEST_IID "
    "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME CI_MERGE_REQUEST_TARGET_BRANCH_NAME CI_NODE_INDEX CI_NODE_TOTAL "
    "CI_PIPELINE_ID CI_PIPELINE_IID CI_PIPELINE_SOURCE CI_PIPELINE_URL CI_PROJECT_DIR CI_PROJECT_ID "
    "CI_PROJECT_NAME CI_PROJECT_NAMESPACE CI_PROJECT_PATH CI_PROJECT_URL CI_SERVER CI_SERVER_HOST "
    "CI_SERVER_URL";

constexpr ProfileRow profile_rows[] = {
    {"readonly", "filesystem.workspace", "read"},
    {"readonly", "filesystem.home", "temporary"},
    {"readonly", "risk.medium", "deny"},
    {"readonly", "risk.high", "deny"},
    {"readonly", "risk.critical", "deny"},

    {"supervised", "risk.medium", "ask"},
    {"supervised", "risk.high", "deny"},
    {"supervised", "risk.critical", "deny"},
    {"supervised", "audit.changes", "true"},

    {"untrusted", "sandbox.require", "true"},
    {"untrusted", "filesystem.home", "temporary"},
    {"untrusted", "filesystem.deny", env_files},
    {"untrusted", "filesystem.caches", "none"},
    {"untrusted", "env.base", "minimal"},
    {"untrusted", "network.mode", "off"},
    {"untrusted", "sandbox.gpu", "false"},
    {"untrusted", "git.sign", "false"},
    {"untrusted", "limits.timeout", "1h"},
    {"untrusted", "limits.memory", "8G"},
    {"untrusted", "limits.processes", "4096"},

    {"ci", "sandbox.require", "true"},
    {"ci", "filesystem.home", "temporary"},
    {"ci", "approval.prompt", "false"},
    {"ci", "env.allow", github_variables},
    {"ci", "env.allow", gitlab_variables},

    {"agent", "sandbox.require", "true"},
    {"agent", "filesystem.deny", env_files},
    {"agent", "approval.flag", "false"},
    {"agent", "limits.timeout", "1h"},
    {"agent", "audit.changes", "true"},
};

Statement agents_hook_files(const Origin& origin, const Context& context) {
  Statement statement{&key_named("filesystem.protect"), origin};
  for (const std::string_view name : tools::all<&tools::Tool::project_hook_files>())
    add_value(statement, {.text = cat("$WORKSPACE/", name), .origin = origin}, context);
  return statement;
}

// Not $GITHUB_ENV or $GITHUB_PATH: what is written there steers later steps, outside any sandbox.
Statement step_files(const Origin& origin, const Caller& caller) {
  Statement statement{&key_named("filesystem.write"), origin};
  for (const std::string_view variable : {"GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"}) {
    const std::string path = caller.variable(variable);
    const auto status = path.starts_with('/') ? link_status_of(path) : std::nullopt;
    if (!status || !S_ISREG(status->st_mode)) continue;
    if (path == caller.variable("GITHUB_ENV") || path == caller.variable("GITHUB_PATH")) continue;
    statement.values.push_back({.text = escape_glob(absolute_path(path, "/")), .origin = origin});
  }
  if (const std::string directory = job_directory(caller); !directory.empty())
    statement.values.push_back({.text = escape_glob(directory), .origin = origin});
  return statement;
}

Statement event_file(const Origin& origin, const Caller& caller) {
  Statement statement{&key_named("filesystem.read"), origin};
  const std::string path = caller.variable("GITHUB_EVENT_PATH");
  if (const auto status = path.starts_with('/') ? link_status_of(path) : std::nullopt;
      status && S_ISREG(status->st_mode))
    statement.values.push_back({.text = escape_glob(absolute_path(path, "/")), .origin = origin});
  return statement;
}

}  // namespace

std::string job_directory(const Caller& caller) {
  const std::string directory = caller.variable("RUNNER_TEMP");
  return directory.starts_with('/') ? absolute_path("sbx", absolute_path(directory, "/")) : "";
}

Statements profile_statements(std::string_view name, const Context& context) {
  const Origin origin{Layer::profile, std::string(name)};
  Statements statements;
  for (const ProfileRow& row : profile_rows) {
    if (row.profile != name) continue;
    statements.push_back({&key_named(row.key), origin});
    for (const std::string_view text : split(row.values, ' ')) {
      add_value(statements.back(), {.text = std::string(text), .origin = origin}, context);
    }
  }
  if (name == "agent") statements.push_back(agents_hook_files(origin, context));
  if (name == "ci")
    statements.insert(statements.end(),
                      {step_files(origin, context.caller), event_file(origin, context.caller)});
  return statements;
}

Decision held_action(const Policy& policy, Risk level) {
  if (policy.profile.origin.layer != Layer::flag || policy.risk.action_for(level).origin.layer == Layer::flag)
    return Decision::allow;
  for (const ProfileRow& row : profile_rows) {
    if (row.profile == policy.profile.value && row.key == cat("risk.", name_of(level)))
      return row.values == "deny" ? Decision::deny : Decision::ask;
  }
  return Decision::allow;
}

Statements profile_restrictions(const Value& profile, const Context& context) {
  Statements statements = profile_statements(profile.text, context);
  std::erase_if(statements, [](const Statement& one) { return one.key->bound == Bound::covers; });
  for (Statement& statement : statements) {
    statement.origin = profile.origin;
    if (statement.key->is_scalar()) statement.values[0].origin = profile.origin;
  }
  return statements;
}

}  // namespace sbx::config
