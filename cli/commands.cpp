#include "cli/commands.hpp"

#include <vector>

namespace sbx {

std::span<const Topic> all_topics() {
  static const std::vector<Topic> topics{
      {"Everyday",
       {&run_command, &shell_command, &why_command, &diff_command, &undo_command, &check_command,
        &doctor_command}},
      {"Coding agents",
       {&agent_command, &hook_install_command, &hook_remove_command, &hook_status_command, &hook_command,
        &mcp_command}},
      {"Policy",
       {&learn_command, &policy_init_command, &policy_show_command, &policy_check_command,
        &policy_trust_command, &policy_untrust_command, &policy_schema_command}},
      {"The audit log",
       {&audit_list_command, &audit_show_command, &audit_report_command, &audit_stats_command,
        &audit_tail_command, &audit_replay_command, &audit_verify_command, &audit_seal_command,
        &audit_export_command, &audit_prune_command}},
      {"Approvals",
       {&approvals_list_command, &approvals_grant_command, &approvals_reject_command,
        &approvals_revoke_command, &allow_command}},
      {"Background runs and sessions",
       {&ps_command, &logs_command, &wait_command, &attach_command, &send_command, &kill_command,
        &session_list_command, &session_end_command}},
      {"Boxes",
       {&box_list_command, &box_diff_command, &box_apply_command, &box_reset_command, &box_rm_command,
        &box_get_command, &box_put_command}},
      {"Upkeep", {&clean_command, &completions_command}}};
  return topics;
}

std::span<const Command* const> all_commands() {
  static const std::vector<const Command*> commands = [] {
    std::vector<const Command*> all;
    for (const Topic& topic : all_topics())
      all.insert(all.end(), topic.commands.begin(), topic.commands.end());
    return all;
  }();
  return commands;
}

}  // namespace sbx
