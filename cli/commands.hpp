#pragma once

#include <span>

#include "cli/arguments/command.hpp"
#include "cli/arguments/help.hpp"

namespace sbx {

extern const Command run_command, shell_command, doctor_command, audit_list_command, audit_show_command,
    completions_command;
extern const Command audit_verify_command, audit_seal_command, audit_export_command, audit_prune_command;
extern const Command audit_stats_command, audit_report_command, diff_command, undo_command,
    audit_tail_command, audit_replay_command;
extern const Command check_command, policy_init_command, policy_show_command, policy_check_command,
    policy_trust_command, policy_untrust_command, policy_schema_command;
extern const Command why_command, learn_command, box_list_command, box_diff_command, box_apply_command,
    box_reset_command, box_rm_command, box_get_command, box_put_command;
extern const Command ps_command, logs_command, wait_command, attach_command, send_command, kill_command,
    allow_command, approvals_list_command, approvals_grant_command, approvals_reject_command,
    approvals_revoke_command, mcp_command, clean_command;
extern const Command agent_command, hook_command, hook_install_command, hook_remove_command,
    hook_status_command, session_list_command, session_end_command;

// Both in the order of `sbx --help`.
std::span<const Topic> all_topics();
std::span<const Command* const> all_commands();

}  // namespace sbx
